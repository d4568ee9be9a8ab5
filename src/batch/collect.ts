import { ownReplyKey, type StoredReply, sharedReplyKey } from "../budget/replies.ts";
import { addUsage, NO_USAGE, type Usage } from "../budget/usage.ts";
import { BATCH_PRICE } from "../models/batches.ts";
import { costOf, promptTokens } from "../models/cost.ts";
import { type Answer, TransientModelError } from "../models/model.ts";
import type { Run } from "../run/run.ts";
import { putOnce } from "../store/update.ts";
import { stepModelsOf } from "../task/models-of.ts";
import { type BatchItem, type BatchRecord, closeBatch, itemId, updateBatchRecord, worstOf } from "./batch-records.ts";
import { batchesOf, exchange } from "./provider.ts";

const WRITES_AT_ONCE = 32;

function usageOf({ task }: Run, { step }: BatchItem, { tokens }: Answer): Partial<Usage> {
  const usd = BATCH_PRICE * costOf(stepModelsOf(task)[step] ?? task.student, tokens);
  const inputTokens = promptTokens(tokens);
  return { student: { usd, calls: 1 }, inputTokens, outputTokens: tokens.output };
}

async function store(run: Run, order: BatchRecord, item: BatchItem, answer: Answer): Promise<void> {
  const { records, now } = run.ports;
  // A batch does not say how long a call took, and the report of such a run shows no latency.
  const shared = { reply: { ...answer, latencyMs: 0 }, at: now() };
  const own: StoredReply = { ...shared, paid: { lease: order.name, usage: usageOf(run, item, answer) } };
  await putOnce(records, ownReplyKey(run.ref.runId, item.key), own);
  // A batch may be fetched long after it was answered, so its replies' age counts from its start.
  const { sentAt: at, reuseMs } = order;
  if (reuseMs > 0) await records.put(sharedReplyKey(item.key), { ...shared, at }, { expiresAt: at + reuseMs });
}

/** Stores an ended batch's replies as the run's own, and settles its cost. It can be done twice. */
export async function collect(run: Run, order: BatchRecord, id: string): Promise<void> {
  const awaited = new Map(order.items.map((item) => [itemId(order, item), item]));
  const rejected: string[] = [];
  const unstored: [BatchItem, Answer][] = [];
  const flush = () => Promise.all(unstored.splice(0).map(([item, answer]) => store(run, order, item, answer)));
  let usage = NO_USAGE;

  for await (const { item: name, outcome } of (await batchesOf(run)).results(run.task.student, id, exchange(run))) {
    const item = awaited.get(name);
    if (!item) continue;
    awaited.delete(name);
    if (outcome === "rejected") rejected.push(item.key);
    else if (outcome === "unreadable") usage = addUsage(usage, { unconfirmed: worstOf([item]) });
    else if (outcome !== "unanswered") {
      usage = addUsage(usage, usageOf(run, item, outcome));
      if (unstored.push([item, outcome]) === WRITES_AT_ONCE) await flush();
    }
  }
  await flush();
  if (awaited.size > 0) throw new TransientModelError("The batch's results ended early.", { maybeBilled: false });

  await updateBatchRecord(run, order, { id, answered: usage.student.calls, rejected });
  await closeBatch(run, order, usage);
  run.ports.report({ type: "spent", usd: usage.student.usd });
}
