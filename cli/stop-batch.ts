import { setTimeout as delay } from "node:timers/promises";
import type { RunRef } from "../src/base/run-ref.ts";
import { findOpenBatch } from "../src/batch/batch-records.ts";
import { cancelBatch } from "../src/batch/cancel.ts";
import { openRun } from "../src/lifecycle/open-run.ts";
import { restateCost } from "../src/results/result-file.ts";
import type { Ports } from "../src/run/ports.ts";

const PATIENCE_MS = 40_000;

type Given = Pick<Ports, "records" | "files" | "models" | "now" | "report">;

/** Cancels an ended laptop run's batch, if it has one, and says what is left to do. */
export async function stopBatch(ref: RunRef, given: Given): Promise<void> {
  const order = await findOpenBatch(given.records, ref.runId);
  if (!order) return;
  const say = (text: string) => given.report({ type: "notice", text });
  const name = order.id ? `the batch ${order.id}` : "the run's batch";
  const ports: Ports = {
    ...given,
    // The run's own signal has already aborted.
    signal: AbortSignal.timeout(PATIENCE_MS),
    sleep: (ms, signal) => delay(ms, undefined, { signal }),
    deadline: Number.POSITIVE_INFINITY,
    maxWorkers: 1,
  };
  const byHand = "Cancel it in the Claude Console, or resume the run to use its replies.";
  try {
    await cancelBatch(await openRun(ref, ports), { asked: true });
    await restateCost(ports, ref.runId);
    if (!(await findOpenBatch(ports.records, ref.runId))) say(`Ended ${name}, and kept what it had answered.`);
    else if (order.id) say(`Cancelled ${name}. Resuming the run fetches what it had answered.`);
    else say(`A batch may be out whose id was lost. ${byHand}`);
  } catch (error) {
    say(`Could not wind up ${name}. ${(error as Error).message} ${byHand}`);
  }
}
