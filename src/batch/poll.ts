/** One look at a run's open order. */
import { RunError } from "../base/errors.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../base/time.ts";
import type { Run } from "../run/run.ts";
import { type BatchRecord, closeBatch, itemId, updateBatchRecord, worstOf } from "./batch-records.ts";
import { collect } from "./collect.ts";
import { batchesOf, EXCHANGE_MS, exchange } from "./provider.ts";

/** By then a submission has either made a batch, or never will. */
const ARRIVAL_MS = EXCHANGE_MS + MINUTE_MS;
/** How far our clock may be from the provider's. */
const SKEW_MS = HOUR_MS;
const RESULTS_KEPT_MS = 29 * DAY_MS;

async function holdsOrder(run: Run, order: BatchRecord, id: string): Promise<boolean> {
  for await (const { item } of (await batchesOf(run)).results(run.task.student, id, exchange(run))) {
    return order.items.some((own) => itemId(order, own) === item);
  }
  return false;
}

/**
 * Finds a batch whose id was lost. The API takes no idempotency key and shows a batch's contents only once it has
 * ended, so one of the right age and size is waited for. Until then it may be somebody else's, and is never cancelled.
 */
async function recover(run: Run, order: BatchRecord): Promise<boolean> {
  const waited = run.ports.now() - order.sentAt;
  const recent = await (await batchesOf(run)).listSince(run.task.student, order.sentAt - SKEW_MS, exchange(run));
  const alike = recent.filter(
    ({ size, createdAt }) => size === order.items.length && createdAt < order.sentAt + SKEW_MS,
  );
  for (const { id, status } of alike) {
    if (status !== "ended" || !(await holdsOrder(run, order, id))) continue;
    await updateBatchRecord(run, order, { id });
    await collect(run, order, id);
    return true;
  }
  if (waited < ARRIVAL_MS || alike.some(({ status }) => status !== "ended")) return false;
  await closeBatch(run, order, {});
  return true;
}

/** True once the order is closed. */
export async function pollBatch(run: Run, order: BatchRecord, { cancel = false } = {}): Promise<boolean> {
  if (run.ports.now() - order.sentAt > RESULTS_KEPT_MS) {
    await closeBatch(run, order, { unconfirmed: worstOf(order.items) });
    return true;
  }
  if (!order.id) return recover(run, order);

  const batches = await batchesOf(run);
  const batch = await batches.find(run.task.student, order.id, exchange(run));
  if (!batch) {
    throw new RunError(
      `Anthropic does not know the run's batch ${order.id}. Resume with a key of the workspace that sent it, ` +
        "or change the seed to start a new run.",
    );
  }
  if (batch.status === "ended") await collect(run, order, order.id);
  else if (cancel && batch.status === "in_progress") await batches.cancel(run.task.student, order.id, exchange(run));
  return batch.status === "ended";
}
