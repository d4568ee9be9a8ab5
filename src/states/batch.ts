import { clamp } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { DAY_MS } from "../base/time.ts";
import { findOpenBatch } from "../batch/batch-records.ts";
import { cancelBatch } from "../batch/cancel.ts";
import { pollBatch } from "../batch/poll.ts";
import { submitNext } from "../batch/submit.ts";
import { TransientModelError } from "../models/model.ts";
import type { StateHandler } from "../run/state-handler.ts";
import { evaluationPlanOf } from "./evaluation.ts";

/** A batch expires after one day, so by then the fault is not a passing one. */
const PATIENCE_MS = 2 * DAY_MS;

/** Looks grow rarer as the batch and the attempt grow older, which bounds the execution's history. */
export const secondsToWait = (batchAgeMs: number, attemptAgeMs: number): number =>
  Math.round(clamp(Math.max(batchAgeMs / 4, attemptAgeMs / 100) / 1000, 30, 900));

/** Gets a wave's student replies from batches. It asks the workflow to wait until the shards have only to grade. */
export const batch: StateHandler = async (run, input) => {
  const { records, now, report, signal } = run.ports;
  const began = await run
    .withFacts<Record<`batching#${string}`, number>>()
    .once(`batching#${run.ref.attempt}`, async () => now());
  const order = await findOpenBatch(records, run.ref.runId);
  let since = order?.sentAt ?? now();
  try {
    if (!order || (await pollBatch(run, order))) {
      since = now();
      if (!(await submitNext(run, await evaluationPlanOf(run, input), `${input.evaluation}#${input.round}`)))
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
export const cancelBatchHandler: StateHandler = async (run) => {
  await cancelBatch(run);
  return {};
};
