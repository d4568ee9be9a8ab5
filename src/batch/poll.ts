/** Polls a run's open batch once. */
import { RunError } from "../base/errors.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../base/time.ts";
import type { Run } from "../run/run.ts";
import { type BatchRecord, batchItemId, closeBatch, updateBatchRecord, worstCaseOf } from "./batch-records.ts";
import { collectBatch } from "./collect.ts";
import { BATCH_API_TIMEOUT_MS, batchCallOptions, batchesOf } from "./provider.ts";

/** If a submission has not created a batch after this long, it never will. */
const MAX_SUBMIT_MS = BATCH_API_TIMEOUT_MS + MINUTE_MS;
/** How far our clock may be from the provider's. */
const MAX_CLOCK_SKEW_MS = HOUR_MS;
const RESULTS_KEPT_MS = 29 * DAY_MS;

async function matchesRecord(run: Run, record: BatchRecord, id: string): Promise<boolean> {
  for await (const { item } of (await batchesOf(run)).results(run.task.student, id, batchCallOptions(run))) {
    return record.items.some((recordItem) => batchItemId(record, recordItem) === item);
  }
  return false;
}

/**
 * Finds a batch whose id was lost, and returns true once the record is closed. The API has no idempotency key, and
 * shows a batch's contents only after it ends. So this waits for every batch of the right age and size to end. Such a
 * batch may belong to someone else, so it is never cancelled.
 */
async function recoverLostBatch(run: Run, record: BatchRecord): Promise<boolean> {
  const ageMs = run.ports.now() - record.sentAt;
  const recent = await (await batchesOf(run)).listSince(
    run.task.student,
    record.sentAt - MAX_CLOCK_SKEW_MS,
    batchCallOptions(run),
  );
  const possibleMatches = recent.filter(
    ({ size, createdAt }) => size === record.items.length && createdAt < record.sentAt + MAX_CLOCK_SKEW_MS,
  );
  for (const { id, status } of possibleMatches) {
    if (status !== "ended" || !(await matchesRecord(run, record, id))) continue;
    await updateBatchRecord(run, record, { id });
    await collectBatch(run, record, id);
    return true;
  }
  if (ageMs < MAX_SUBMIT_MS || possibleMatches.some(({ status }) => status !== "ended")) return false;
  await closeBatch(run, record, {});
  return true;
}

/** Collects the batch if it has ended. Returns true once the batch is closed. */
export async function pollBatch(run: Run, record: BatchRecord, { cancel = false } = {}): Promise<boolean> {
  if (run.ports.now() - record.sentAt > RESULTS_KEPT_MS) {
    await closeBatch(run, record, { unconfirmed: worstCaseOf(record.items) });
    return true;
  }
  if (!record.id) return recoverLostBatch(run, record);

  const batches = await batchesOf(run);
  const batch = await batches.find(run.task.student, record.id, batchCallOptions(run));
  if (!batch) {
    throw new RunError(
      `Anthropic does not know the run's batch ${record.id}. Resume with a key of the workspace that sent it, ` +
        "or change the seed to start a new run.",
    );
  }
  if (batch.status === "ended") await collectBatch(run, record, record.id);
  else if (cancel && batch.status === "in_progress")
    await batches.cancel(run.task.student, record.id, batchCallOptions(run));
  return batch.status === "ended";
}
