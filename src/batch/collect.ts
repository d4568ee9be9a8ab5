import { runReplyKey, type StoredReply } from "../budget/replies.ts";
import { addUsage, NO_USAGE, type Usage } from "../budget/usage.ts";
import { shareReply } from "../calls/stored-replies.ts";
import { BATCH_PRICE_FACTOR } from "../models/batches.ts";
import { costOf, promptTokens } from "../models/cost.ts";
import { type ProviderReply, TransientModelError } from "../models/model.ts";
import type { Run } from "../run/run.ts";
import { putOnce } from "../store/update.ts";
import { stepModelsOf } from "../task/models-of.ts";
import {
  type BatchItem,
  type BatchRecord,
  batchItemId,
  closeBatch,
  updateBatchRecord,
  worstCaseOf,
} from "./batch-records.ts";
import { batchCallOptions, batchesOf } from "./provider.ts";

const WRITE_CONCURRENCY = 32;

function usageOf({ task }: Run, { step }: BatchItem, { tokens }: ProviderReply): Partial<Usage> {
  const usd = BATCH_PRICE_FACTOR * costOf(stepModelsOf(task)[step] ?? task.student, tokens);
  const inputTokens = promptTokens(tokens);
  return { student: { usd, calls: 1 }, inputTokens, outputTokens: tokens.output };
}

async function storeReply(run: Run, batch: BatchRecord, item: BatchItem, answer: ProviderReply): Promise<void> {
  const { records, now } = run.ports;
  // The provider reports no latency for a batch's calls, so the report of a batch run shows none.
  const sharedReply = { reply: { ...answer, latencyMs: 0 }, at: now() };
  const runReply: StoredReply = { ...sharedReply, paid: { lease: batch.name, usage: usageOf(run, item, answer) } };
  await putOnce(records, runReplyKey(run.ref.runId, item.key), runReply);
  // Count a reply's age from when the batch was sent, because it may be fetched long after it was answered.
  await shareReply(run, { key: item.key, spec: run.task.student }, { ...sharedReply, at: batch.sentAt }, batch.reuseMs);
}

/** Stores the replies of a batch that has ended, and records its cost. Safe to call twice. */
export async function collectBatch(run: Run, batch: BatchRecord, id: string): Promise<void> {
  const remaining = new Map(batch.items.map((item) => [batchItemId(batch, item), item]));
  const rejected: string[] = [];
  const unstored: [BatchItem, ProviderReply][] = [];
  const flush = () => Promise.all(unstored.splice(0).map(([item, answer]) => storeReply(run, batch, item, answer)));
  let usage = NO_USAGE;

  for await (const { item: resultId, outcome } of (await batchesOf(run)).results(
    run.task.student,
    id,
    batchCallOptions(run),
  )) {
    const item = remaining.get(resultId);
    if (!item) continue;
    remaining.delete(resultId);
    if (outcome === "rejected") rejected.push(item.key);
    else if (outcome === "unreadable") usage = addUsage(usage, { unconfirmed: worstCaseOf([item]) });
    else if (outcome !== "unanswered") {
      usage = addUsage(usage, usageOf(run, item, outcome));
      if (unstored.push([item, outcome]) === WRITE_CONCURRENCY) await flush();
    }
  }
  await flush();
  if (remaining.size > 0) throw new TransientModelError("The batch's results ended early.", { maybeBilled: false });

  await updateBatchRecord(run, batch, { id, answered: usage.student.calls, rejected });
  await closeBatch(run, batch, usage);
  run.ports.report({ type: "spent", usd: usage.student.usd });
}
