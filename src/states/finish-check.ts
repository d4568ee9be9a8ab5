import { pick } from "es-toolkit";
import { recordDriftFinding } from "../drift/finding.ts";
import { DRIFT_CHECK, type DriftCheckResult } from "../drift/result.ts";
import { gpuNotes } from "../gpu/notes.ts";
import { closeLedger } from "../lifecycle/ending.ts";
import { resultBase } from "../results/assemble.ts";
import { publishResult } from "../results/result-file.ts";
import type { StateHandler } from "../run/state-handler.ts";

/** Ends a drift check: closes the ledger, and writes the check's result. */
export const finishCheck: StateHandler = async (run) => {
  const { ports, ref } = run;
  await closeLedger(ports, ref, ports.now());
  const base = await resultBase(ports.records, ref.runId, run.snapshot, run.search);
  const result: DriftCheckResult = {
    ...pick(base, ["formatVersion", "runId", "name", "student", "usage"]),
    kind: DRIFT_CHECK,
    status: (await run.exhausted("test")) ? "budget_exhausted" : "completed",
    ...(await recordDriftFinding(run)),
    notes: [...(await gpuNotes(run)), ...((await run.find("warnings")) ?? [])],
  };
  await publishResult(ports, result, ports.now());
  await ports.lifecycle?.ended(ref);
  return {};
};
