import { pick } from "es-toolkit";
import { settleCheck } from "../drift/finding.ts";
import { type CheckResult, DRIFT_CHECK } from "../drift/result.ts";
import { gpuNotes } from "../gpu/notes.ts";
import { closeLedger, publishResult } from "../lifecycle/ending.ts";
import { resultBase } from "../results/assemble.ts";
import type { Step } from "../run/state-handler.ts";

export const finishCheck: Step = async (run) => {
  const { ports, ref } = run;
  await closeLedger(ports, ref, ports.now());
  const base = await resultBase(ports.records, ref.runId, run.snapshot);
  const result: CheckResult = {
    ...pick(base, ["formatVersion", "runId", "name", "student", "usage"]),
    kind: DRIFT_CHECK,
    status: (await run.exhausted("test")) ? "budget_exhausted" : "completed",
    ...(await settleCheck(run)),
    notes: [...(await gpuNotes(run)), ...((await run.find("warnings")) ?? [])],
  };
  await publishResult(ports, result, ports.now());
  await ports.lifecycle?.ended(ref);
  return {};
};
