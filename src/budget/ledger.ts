/**
 * A run's money, in one record that changes only by conditional writes.
 * Settled usage plus the limits of all leases never passes the cap, and no worker spends past its lease.
 */

import { union } from "es-toolkit";
import { runKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { ownReplies } from "./replies.ts";
import {
  type Amount,
  addUsage,
  larger,
  minus,
  NO_USAGE,
  NOTHING,
  plus,
  smaller,
  totalOf,
  type Usage,
} from "./usage.ts";

export interface Lease {
  /** The most that the worker may spend in all. */
  limit: Amount;
  /** The most that it may have in flight, or spent with no trace in the stores since its last renewal. */
  exposure: Amount;
  /** Spent with no stored reply to show for it, as of the last renewal. */
  unstored: Amount;
  /** As of the last renewal. */
  usage: Usage;
  /** The worker starts no call after this time, unless it renews first. */
  deadline: number;
  /** The worker is taken for dead or the GPU has ended, and `limit` has shrunk to what it can have spent. */
  lapsed?: true;
  /** A GPU holds it. It never runs out, and workers do not wait for it to give anything back. */
  gpu?: true;
  /** A batch holds it. It outlives the attempt, since the provider works on, and ends when the batch is settled. */
  batch?: true;
}

export interface Ledger {
  /** Only this attempt may lease, which fences off the workers of a stopped one. */
  attempt: string | null;
  settled: Usage;
  leases: Record<string, Lease>;
}

const EMPTY: Ledger = { attempt: null, settled: NO_USAGE, leases: {} };

export async function readLedger(records: Records, runId: string): Promise<Ledger> {
  return (await records.get<Ledger>(runKey(runId, "ledger")))?.value ?? EMPTY;
}

/** `change` may run several times, and returns nothing to leave the ledger as it is. */
export async function changeLedger(
  records: Records,
  runId: string,
  change: (ledger: Ledger) => Ledger | undefined,
): Promise<Ledger> {
  return (await updateRecord<Ledger>(records, runKey(runId, "ledger"), (ledger) => change(ledger ?? EMPTY))) ?? EMPTY;
}

export function usageOf(ledger: Ledger): Usage {
  return Object.values(ledger.leases).reduce((sum, lease) => addUsage(sum, lease.usage), ledger.settled);
}

export const gpuLeases = (ledger: Ledger): Lease[] => Object.values(ledger.leases).filter((lease) => lease.gpu);

/** What the cap leaves after settled usage, the GPUs and the given leases. */
export function roomLeft(cap: Amount, ledger: Ledger, leases: readonly Lease[]): Amount {
  const taken = union(leases, gpuLeases(ledger));
  return minus(cap, plus(totalOf(ledger.settled), ...taken.map((lease) => lease.limit)));
}

/** Charges each lease that ran out before `time` for what its worker can have spent, and frees the rest. */
export async function reclaimLeases(records: Records, runId: string, time: number): Promise<void> {
  const expired = Object.entries((await readLedger(records, runId)).leases).filter(
    ([, lease]) => !lease.lapsed && !lease.gpu && !lease.batch && lease.deadline < time,
  );
  if (expired.length === 0) return;

  const replies = await ownReplies(records, runId);
  await changeLedger(records, runId, (ledger) => {
    const leases = { ...ledger.leases };
    for (const [id, seen] of expired) {
      // A lease that was renewed or settled meanwhile has a living worker.
      if (leases[id]?.deadline !== seen.deadline) continue;
      const stored = replies.reduce(
        (sum, { paid }) => (paid?.lease === id ? addUsage(sum, paid.usage) : sum),
        NO_USAGE,
      );
      const unspent = larger(NOTHING, minus(seen.limit, totalOf(stored)));
      const usage = addUsage(stored, { unconfirmed: smaller(plus(seen.unstored, seen.exposure), unspent) });
      leases[id] = { ...seen, usage, limit: totalOf(usage), lapsed: true };
    }
    return { ...ledger, leases };
  });
}
