import { setTimeout as delay } from "node:timers/promises";
import type { RunRef } from "../src/base/run-ref.ts";
import { findOpenBatch } from "../src/batch/batch-records.ts";
import { cancelBatch } from "../src/batch/cancel.ts";
import { openRun } from "../src/lifecycle/open-run.ts";
import { updateEndedRunCost } from "../src/results/result-file.ts";
import type { Ports } from "../src/run/ports.ts";

const CANCEL_TIMEOUT_MS = 40_000;

type BasePorts = Pick<Ports, "records" | "files" | "models" | "now" | "report">;

/** Cancels the open batch of a laptop run that has ended, and tells the user about anything that is left to do. */
export async function stopBatch(ref: RunRef, basePorts: BasePorts): Promise<void> {
  const batch = await findOpenBatch(basePorts.records, ref.runId);
  if (!batch) return;
  const notify = (text: string) => basePorts.report({ type: "notice", text });
  const name = batch.id ? `the batch ${batch.id}` : "the run's batch";
  const ports: Ports = {
    ...basePorts,
    // Use a new signal, because the run's own signal, if there is one, has already aborted.
    signal: AbortSignal.timeout(CANCEL_TIMEOUT_MS),
    sleep: (ms, signal) => delay(ms, undefined, { signal }),
    deadline: Number.POSITIVE_INFINITY,
    maxWorkers: 1,
  };
  const manualFix = "Cancel it in the Claude Console, or resume the run to use its replies.";
  try {
    await cancelBatch(await openRun(ref, ports), { asked: true });
    await updateEndedRunCost(ports, ref.runId);
    if (!(await findOpenBatch(ports.records, ref.runId))) notify(`Ended ${name}, and kept what it had answered.`);
    else if (batch.id) notify(`Cancelled ${name}. Resuming the run fetches what it had answered.`);
    else notify(`A batch may still be running, but its id was lost. ${manualFix}`);
  } catch (error) {
    notify(`Could not cancel ${name}. ${(error as Error).message} ${manualFix}`);
  }
}
