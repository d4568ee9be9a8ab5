/** Formats a finished drift check as label and value pairs for the terminal. */

import { count, dollars } from "../src/base/format.ts";
import { type DriftCheckResult, type DriftFinding, driftSentence } from "../src/drift/result.ts";
import { oneLine } from "./terminal.ts";

const VERDICT_MEANINGS: Partial<Record<DriftFinding["verdict"], string>> = {
  steady: "no significant regression",
  fallen: "a significant regression, which starts a run",
  "still-fallen": "a regression that an earlier check reported",
};

export function driftCheckFacts({ verdict, drift, usage, notes }: DriftCheckResult): string[][] {
  return [
    ["Verdict", VERDICT_MEANINGS[verdict] ? `${verdict}: ${VERDICT_MEANINGS[verdict]}` : verdict],
    ["Score", driftSentence(drift)],
    ...(drift.referenceRunId ? [["Reference", `run ${drift.referenceRunId}`]] : []),
    ["Cost", `${dollars(usage.costUsd)} for ${count(usage.studentCalls, "student call")}`],
    ...notes.map((note) => ["Note", oneLine(note)]),
  ];
}
