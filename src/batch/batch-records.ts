/**
 * An order is what a run knows of one batch. It is written before the batch is sent, and it is open for as long as the
 * ledger has a lease of its name, which holds its worst case. A run has at most one open order.
 */
import { omit, sumBy } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { changeLedger, type Lease, readLedger, roomLeft } from "../budget/ledger.ts";
import { type Amount, addUsage, fits, NO_USAGE, NOTHING, type Usage } from "../budget/usage.ts";
import type { Run } from "../run/run.ts";
import { runKey, runPartition } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";

export interface BatchItem {
  /** The request's key. */
  key: string;
  /** Which of the program's steps makes it. */
  step: number;
  /** At the batch price. */
  worstUsd: number;
}

export interface BatchRecord {
  name: string;
  /** The attempt and the wave that made it. */
  wave: string;
  sentAt: number;
  items: BatchItem[];
  /** Later runs may reuse its replies for this long. */
  reuseMs: number;
  /** The provider's. Absent until its answer to the submission is known. */
  id?: string;
  answered?: number;
  /** The keys of requests that no batch will answer. */
  rejected?: string[];
}

const orderKey = (runId: string, name: string) => runKey(runId, "batch", name);

/** An item's id in the batch. With the order's name in it, the results show whose batch it is. */
export const itemId = ({ name }: BatchRecord, { key }: BatchItem): string => `${name}-${key}`;

export const worstOf = (items: readonly BatchItem[]): Amount => ({
  usd: sumBy(items, (item) => item.worstUsd),
  calls: items.length,
});

export async function readBatchRecords({ ports, ref }: Run): Promise<BatchRecord[]> {
  return (await ports.records.query<BatchRecord>(runPartition(ref.runId), "batch#")).map(({ value }) => value);
}

export async function findOpenBatch(records: Records, runId: string): Promise<BatchRecord | undefined> {
  const [name] = Object.entries((await readLedger(records, runId)).leases).find(([, lease]) => lease.batch) ?? [];
  return name === undefined ? undefined : (await records.get<BatchRecord>(orderKey(runId, name)))?.value;
}

export async function updateBatchRecord(
  { ports, ref }: Run,
  { name }: BatchRecord,
  change: Partial<BatchRecord>,
): Promise<void> {
  await updateRecord<BatchRecord>(
    ports.records,
    orderKey(ref.runId, name),
    (order) => order && { ...order, ...change },
  );
}

/** False when another step took the money first, and the batch must not be sent. */
export async function openBatch({ ports: { records }, ref }: Run, order: BatchRecord, cap: Amount): Promise<boolean> {
  await records.put(orderKey(ref.runId, order.name), order);
  const limit = worstOf(order.items);
  const lease: Lease = {
    limit,
    exposure: limit,
    unstored: NOTHING,
    usage: { ...NO_USAGE, unconfirmed: limit },
    deadline: Number.MAX_SAFE_INTEGER,
    batch: true,
  };
  const { leases } = await changeLedger(records, ref.runId, (ledger) => {
    if (ledger.attempt !== ref.attempt) throw new RunError("The run was stopped.");
    const others = Object.values(ledger.leases);
    if (others.some((other) => other.batch) || !fits(limit, roomLeft(cap, ledger, others))) return undefined;
    return { ...ledger, leases: { ...ledger.leases, [order.name]: lease } };
  });
  return order.name in leases;
}

/** Books what the batch cost, once, and frees the rest. */
export async function closeBatch({ ports, ref }: Run, { name }: BatchRecord, usage: Partial<Usage>): Promise<void> {
  await changeLedger(ports.records, ref.runId, (ledger) =>
    name in ledger.leases
      ? { ...ledger, settled: addUsage(ledger.settled, usage), leases: omit(ledger.leases, [name]) }
      : undefined,
  );
}
