/**
 * A run keeps one record for each batch, and writes it before the batch is sent. A batch is open while the ledger has a
 * lease with the batch's name, which covers its worst-case cost. A run has at most one open batch.
 */
import { omit, sumBy } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { changeLedger, type Lease, readLedger, remainingBudget } from "../budget/ledger.ts";
import { type Amount, addUsage, fitsWithin, NO_USAGE, type Usage, ZERO_AMOUNT } from "../budget/usage.ts";
import type { Run } from "../run/run.ts";
import { runKey, runPartition } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";

export interface BatchItem {
  /** The request's key. */
  key: string;
  /** The index of the program's step that makes the request. */
  step: number;
  /** The request's worst-case cost, at the batch price. */
  worstUsd: number;
}

export interface BatchRecord {
  name: string;
  /** The attempt and the evaluation that made the batch. "wave" is the stored name for an evaluation. */
  wave: string;
  sentAt: number;
  items: BatchItem[];
  /** How long later runs may reuse the batch's replies. */
  reuseMs: number;
  /** The provider's id for the batch. Absent until the provider's response to the submission arrives. */
  id?: string;
  /** How many requests got a reply. Set when the results are collected. */
  answered?: number;
  /** The keys of requests that the provider rejected. They are not sent in another batch. */
  rejected?: string[];
}

const batchKey = (runId: string, name: string) => runKey(runId, "batch", name);

/** An item's id in the batch. It includes the record's name, so a batch can be identified from its results. */
export const batchItemId = ({ name }: BatchRecord, { key }: BatchItem): string => `${name}-${key}`;

export const worstCaseOf = (items: readonly BatchItem[]): Amount => ({
  usd: sumBy(items, (item) => item.worstUsd),
  calls: items.length,
});

export async function readBatchRecords({ ports, ref }: Run): Promise<BatchRecord[]> {
  return (await ports.records.query<BatchRecord>(runPartition(ref.runId), "batch#")).map(({ value }) => value);
}

export async function findOpenBatch(records: Records, runId: string): Promise<BatchRecord | undefined> {
  const [name] = Object.entries((await readLedger(records, runId)).leases).find(([, lease]) => lease.batch) ?? [];
  return name === undefined ? undefined : (await records.get<BatchRecord>(batchKey(runId, name)))?.value;
}

export async function updateBatchRecord(
  { ports, ref }: Run,
  { name }: BatchRecord,
  change: Partial<BatchRecord>,
): Promise<void> {
  await updateRecord<BatchRecord>(
    ports.records,
    batchKey(ref.runId, name),
    (batch) => batch && { ...batch, ...change },
  );
}

/**
 * Stores the record and leases its cost. Returns false if another batch is open or the money is gone. The batch must
 * then not be sent.
 */
export async function openBatch({ ports: { records }, ref }: Run, batch: BatchRecord, cap: Amount): Promise<boolean> {
  await records.put(batchKey(ref.runId, batch.name), batch);
  const limit = worstCaseOf(batch.items);
  const lease: Lease = {
    limit,
    exposure: limit,
    unstored: ZERO_AMOUNT,
    usage: { ...NO_USAGE, unconfirmed: limit },
    deadline: Number.MAX_SAFE_INTEGER,
    batch: true,
  };
  const { leases } = await changeLedger(records, ref.runId, (ledger) => {
    if (ledger.attempt !== ref.attempt) throw new RunError("The run was stopped.");
    const others = Object.values(ledger.leases);
    if (others.some((other) => other.batch) || !fitsWithin(limit, remainingBudget(cap, ledger, others)))
      return undefined;
    return { ...ledger, leases: { ...ledger.leases, [batch.name]: lease } };
  });
  return batch.name in leases;
}

/** Records the batch's cost in the ledger and closes its lease. A second call does nothing. */
export async function closeBatch({ ports, ref }: Run, { name }: BatchRecord, usage: Partial<Usage>): Promise<void> {
  await changeLedger(ports.records, ref.runId, (ledger) =>
    name in ledger.leases
      ? { ...ledger, settled: addUsage(ledger.settled, usage), leases: omit(ledger.leases, [name]) }
      : undefined,
  );
}
