import { clamp } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { findOpenOrder } from "../batch/batch-records.ts";
import { windUp } from "../batch/cancel.ts";
import { follow } from "../batch/poll.ts";
import { submitNext } from "../batch/submit.ts";
import { TransientModelError } from "../models/model.ts";
import type { Step } from "../run/state-handler.ts";
import { waveOf } from "../scoring/evaluations.ts";

/** A batch expires after one day, so by then the fault is not a passing one. */
const PATIENCE_MS = 2 * 86_400_000;

/** Looks grow rarer as the batch and the attempt grow older, which bounds the execution's history. */
export const secondsToWait = (batchAgeMs: number, attemptAgeMs: number): number =>
  Math.round(clamp(Math.max(batchAgeMs / 4, attemptAgeMs / 100) / 1000, 30, 900));

/** Gets a wave's student replies from batches. It asks the workflow to wait until the shards have only to grade. */
export const batch: Step = async (run, input) => {
  const { records, now, report, signal } = run.ports;
  const began = await run
    .own<Record<`batching#${string}`, number>>()
    .once(`batching#${run.ref.attempt}`, async () => now());
  const order = await findOpenOrder(records, run.ref.runId);
  let since = order?.sentAt ?? now();
  try {
    if (!order || (await follow(run, order))) {
      since = now();
      if (!(await submitNext(run, await waveOf(run, input), `${input.wave}#${input.round}`)))
        return { work: input.work };
    }
  } catch (error) {
    if (!(error instanceof TransientModelError) || signal.aborted) throw error;
    if (now() - Math.max(since, began) > PATIENCE_MS) {
      throw new RunError(`The batch could not be fetched. ${error.message} Run the task again to resume.`);
    }
    report({ type: "notice", text: `The batch will be tried again. ${error.message}` });
  }
  return { work: input.work, waitSeconds: secondsToWait(now() - since, now() - began) };
};

/** No workflow has this step: an aborted execution runs nothing more, so whoever hears of the ending calls it. */
export const windUpBatch: Step = async (run) => {
  await windUp(run);
  return {};
};
