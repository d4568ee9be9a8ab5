/** A finished drift check, as facts for the terminal. */

import { count, dollars } from "../src/base/format.ts";
import { type CheckResult, driftSentence, type Finding } from "../src/drift/result.ts";
import { oneLine } from "./terminal.ts";

const MEANINGS: Partial<Record<Finding["verdict"], string>> = {
  steady: "no significant fall",
  fallen: "a significant fall, which starts a run",
  "still-fallen": "a fall that an earlier check reported",
};

export function checkFacts({ verdict, drift, usage, notes }: CheckResult): string[][] {
  return [
    ["Verdict", MEANINGS[verdict] ? `${verdict}: ${MEANINGS[verdict]}` : verdict],
    ["Score", driftSentence(drift)],
    ...(drift.referenceRunId ? [["Reference", `run ${drift.referenceRunId}`]] : []),
    ["Cost", `${dollars(usage.costUsd)} for ${count(usage.studentCalls, "student call")}`],
    ...notes.map((note) => ["Note", oneLine(note)]),
  ];
}
