/**
 * The ledger tracks a run's spending in one record, which changes only by conditional writes.
 * Before a worker makes calls, it takes a lease: a block of the budget. No worker spends more than its lease, and the
 * settled usage plus the limits of all leases never exceeds the cap.
 */

import { union } from "es-toolkit";
import { runKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { readRunReplies } from "./replies.ts";
import {
  type Amount,
  addUsage,
  maxAmount,
  minAmount,
  minus,
  NO_USAGE,
  plus,
  totalAmount,
  type Usage,
  ZERO_AMOUNT,
} from "./usage.ts";

export interface Lease {
  /** The most that the worker may spend in total. */
  limit: Amount;
  /**
   * The most that a crash could leave unrecorded. The worker keeps its calls in flight, plus its spending with no
   * stored reply since the last renewal, within this amount.
   */
  exposure: Amount;
  /** Spending that has no stored reply (lost calls, for example), as of the last renewal. */
  unstored: Amount;
  /** The worker's total usage, as of the last renewal. */
  usage: Usage;
  /** The worker starts no call after this time, unless it renews the lease first. */
  deadline: number;
  /** The worker is presumed dead, or the GPU has ended. `limit` is reduced to the most that it could have spent. */
  lapsed?: true;
  /** The lease pays for a GPU. It never expires, and workers do not wait for it to return money. */
  gpu?: true;
  /** The lease pays for a batch. It lasts until the batch is settled, even if the attempt ends first. */
  batch?: true;
}

export interface Ledger {
  /** Only this attempt may take leases, so the workers of a stopped attempt cannot keep spending. */
  attempt: string | null;
  /** The usage of all leases that have been closed. */
  settled: Usage;
  leases: Record<string, Lease>;
}

const EMPTY_LEDGER: Ledger = { attempt: null, settled: NO_USAGE, leases: {} };

export async function readLedger(records: Records, runId: string): Promise<Ledger> {
  return (await records.get<Ledger>(runKey(runId, "ledger")))?.value ?? EMPTY_LEDGER;
}

/** Updates the ledger. `change` may run several times. It returns undefined to leave the ledger unchanged. */
export async function changeLedger(
  records: Records,
  runId: string,
  change: (ledger: Ledger) => Ledger | undefined,
): Promise<Ledger> {
  return (
    (await updateRecord<Ledger>(records, runKey(runId, "ledger"), (ledger) => change(ledger ?? EMPTY_LEDGER))) ??
    EMPTY_LEDGER
  );
}

export function usageOf(ledger: Ledger): Usage {
  return Object.values(ledger.leases).reduce((sum, lease) => addUsage(sum, lease.usage), ledger.settled);
}

export const gpuLeases = (ledger: Ledger): Lease[] => Object.values(ledger.leases).filter((lease) => lease.gpu);

/** The cap minus the settled usage, the limits of all GPU leases, and the limits of `leases`. */
export function remainingBudget(cap: Amount, ledger: Ledger, leases: readonly Lease[]): Amount {
  const counted = union(leases, gpuLeases(ledger));
  return minus(cap, plus(totalAmount(ledger.settled), ...counted.map((lease) => lease.limit)));
}

/** Charges each lease that expired before `time` the most that its worker could have spent, and frees the rest. */
export async function reclaimLeases(records: Records, runId: string, time: number): Promise<void> {
  const expired = Object.entries((await readLedger(records, runId)).leases).filter(
    ([, lease]) => !lease.lapsed && !lease.gpu && !lease.batch && lease.deadline < time,
  );
  if (expired.length === 0) return;

  const replies = await readRunReplies(records, runId);
  await changeLedger(records, runId, (ledger) => {
    const leases = { ...ledger.leases };
    for (const [id, expiredLease] of expired) {
      // If the lease was renewed or settled since it was read, its worker is alive.
      if (leases[id]?.deadline !== expiredLease.deadline) continue;
      const storedUsage = replies.reduce(
        (sum, { paid }) => (paid?.lease === id ? addUsage(sum, paid.usage) : sum),
        NO_USAGE,
      );
      const unspent = maxAmount(ZERO_AMOUNT, minus(expiredLease.limit, totalAmount(storedUsage)));
      const usage = addUsage(storedUsage, {
        unconfirmed: minAmount(plus(expiredLease.unstored, expiredLease.exposure), unspent),
      });
      leases[id] = { ...expiredLease, usage, limit: totalAmount(usage), lapsed: true };
    }
    return { ...ledger, leases };
  });
}
