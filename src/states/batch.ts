import { clamp } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { DAY_MS } from "../base/time.ts";
import { findOpenBatch } from "../batch/batch-records.ts";
import { cancelBatch } from "../batch/cancel.ts";
import { pollBatch } from "../batch/poll.ts";
import { submitNextBatch } from "../batch/submit.ts";
import { TransientModelError } from "../models/model.ts";
import type { StateHandler } from "../run/state-handler.ts";
import { evaluationPlanOf } from "./evaluation.ts";

/** Stop retrying after two days. A batch expires after one, so by then the error is permanent. */
const MAX_RETRY_MS = 2 * DAY_MS;

/** Polls less often as the batch and the attempt get older, which keeps the execution's history small. */
export const secondsToWait = (batchAgeMs: number, attemptAgeMs: number): number =>
  Math.round(clamp(Math.max(batchAgeMs / 4, attemptAgeMs / 100) / 1000, 30, 900));

/** Gets an evaluation's student replies through batches. Returns `waitSeconds` until no batch is left to wait for. */
export const batch: StateHandler = async (run, input) => {
  const { records, now, report, signal } = run.ports;
  const batchingStartedAt = await run
    .withFacts<Record<`batching#${string}`, number>>()
    .once(`batching#${run.ref.attempt}`, async () => now());
  const openBatch = await findOpenBatch(records, run.ref.runId);
  let sentAt = openBatch?.sentAt ?? now();
  try {
    if (!openBatch || (await pollBatch(run, openBatch))) {
      sentAt = now();
      const plan = await evaluationPlanOf(run, input);
      // The rungs of a race share an evaluation and a round. `rows` gives each rung its own limit on batches.
      if (!(await submitNextBatch(run, plan, `${input.evaluation}#${input.round}#${plan.rows}`)))
        return { work: input.work };
    }
  } catch (error) {
    if (!(error instanceof TransientModelError) || signal.aborted) throw error;
    if (now() - Math.max(sentAt, batchingStartedAt) > MAX_RETRY_MS) {
      throw new RunError(`The batch could not be fetched. ${error.message} Run the task again to resume.`);
    }
    report({ type: "notice", text: `The batch will be tried again. ${error.message}` });
  }
  return { work: input.work, waitSeconds: secondsToWait(now() - sentAt, now() - batchingStartedAt) };
};

/**
 * Cancels a stopped run's batch. It is called from outside the workflow once the execution has ended, because an
 * aborted execution runs no more states.
 */
export const cancelBatchHandler: StateHandler = async (run) => {
  await cancelBatch(run);
  return {};
};
