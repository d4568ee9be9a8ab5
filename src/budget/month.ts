/**
 * Tracks the stack's spending in the calendar month (UTC), in one record that changes only by conditional writes.
 * Each run holds its unspent cap when it starts. Spent plus held money never exceeds the monthly limit. Held money
 * carries over to the next month, and a run is charged to the month in which it ends. So a run that crosses the end of
 * a month counts against the limit of both months.
 */
import { omit, sumBy } from "es-toolkit";
import type { RunRef } from "../base/run-ref.ts";
import { DAY_MS, HOUR_MS } from "../base/time.ts";
import type { Key, Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { type Lease, readLedger, reclaimLeases, remainingBudget } from "./ledger.ts";
import { ZERO_AMOUNT } from "./usage.ts";

interface RunShare {
  attempt: string;
  /** Money set aside for the attempt: the most that it may still add to `chargedUsd`. */
  heldUsd: number;
  /** How much of the run's spending has been charged, to this month or an earlier one. */
  chargedUsd: number;
  endedAt?: number;
}

export interface MonthRecord {
  /** Such as "2027-01". */
  month: string;
  spentUsd: number;
  /** Keyed by run id. */
  shares: Record<string, RunShare>;
}

/** Why the month's limit cannot cover a run. */
export interface Shortfall {
  neededUsd: number;
  /** The monthly limit minus what has been spent. Money that other runs hold is not subtracted. */
  unspentUsd: number;
  /** True if there may be enough money once other runs release what they hold. */
  worthWaiting: boolean;
}

export interface MonthClaim extends RunRef {
  capUsd: number;
  monthlyUsd: number;
}

const MONTH_KEY: Key = { partition: "stack", sort: "month" };
/** For this long after a run ends, its workers or its GPU may still add spending to its ledger. */
const LATE_REPORTS_MS = HOUR_MS;
/** A lease that is still open this long after its run ended is charged in full. */
const MAX_OPEN_MS = DAY_MS;
/** Allows for floating-point error in sums of prices. */
const TOLERANCE_USD = 1e-9;

const monthOf = (time: number): string => new Date(time).toISOString().slice(0, 7);

/** Returns the record for the month of `now`. A new month starts with nothing spent, and keeps the runs' shares. */
function rolledOver(stored: MonthRecord | undefined, now: number): MonthRecord {
  // Compare with >=, so that a clock that is slightly behind cannot bring back the previous month.
  if (stored && stored.month >= monthOf(now)) return stored;
  return { month: monthOf(now), spentUsd: 0, shares: stored?.shares ?? {} };
}

export async function readMonth(records: Records, now: number): Promise<MonthRecord> {
  return rolledOver((await records.get<MonthRecord>(MONTH_KEY))?.value, now);
}

/** Whether a lease may still return money: it has not lapsed, or it is a GPU's (deadline 0) with unconfirmed cost. */
const isOpen = ({ lapsed, deadline, usage }: Lease): boolean =>
  !lapsed || (deadline === 0 && usage.unconfirmed.usd > 0);

/**
 * `usd` is the most that a run could have spent, with every lease at its limit. `openUsd` is the part of it in open
 * leases, which may still be returned.
 */
async function readCommitted(records: Records, runId: string): Promise<{ usd: number; openUsd: number }> {
  const ledger = await readLedger(records, runId);
  const leases = Object.values(ledger.leases);
  const openUsd = sumBy(leases, (lease) => (isOpen(lease) ? lease.limit.usd : 0));
  return { usd: 0 - remainingBudget(ZERO_AMOUNT, ledger, leases).usd, openUsd };
}

async function planClaim(
  records: Records,
  month: MonthRecord,
  { runId, capUsd, monthlyUsd }: Omit<MonthClaim, "attempt">,
) {
  const { usd, openUsd } = await readCommitted(records, runId);
  // Open leases do not count as charged, because this attempt may spend the money that they return.
  const chargedBeforeUsd = month.shares[runId]?.chargedUsd ?? usd;
  const chargedUsd = Math.min(chargedBeforeUsd, usd - openUsd);
  const neededUsd = Math.max(0, capUsd - chargedUsd);
  const unspentUsd = Math.max(0, monthlyUsd - month.spentUsd);
  const heldUsd = sumBy(Object.entries(month.shares), ([id, runShare]) => (id === runId ? 0 : runShare.heldUsd));
  const isEnough = (availableUsd: number) => neededUsd <= Math.max(0, availableUsd) + TOLERANCE_USD;
  const shortfall = isEnough(unspentUsd - heldUsd)
    ? undefined
    : { neededUsd, unspentUsd, worthWaiting: isEnough(unspentUsd) };
  return { chargedUsd, neededUsd, shortfall };
}

/** Returns what `leaseFromMonth` would return, but writes nothing. */
export async function findShortfall(
  records: Records,
  claim: Omit<MonthClaim, "attempt">,
  now: number,
): Promise<Shortfall | undefined> {
  return (await planClaim(records, await readMonth(records, now), claim)).shortfall;
}

/** Holds the unspent part of the run's cap, or returns the shortfall. The caller must hold the task's lock. */
export async function leaseFromMonth(records: Records, claim: MonthClaim, now: number): Promise<Shortfall | undefined> {
  const { runId, attempt } = claim;
  let result: Shortfall | undefined;
  await updateRecord<MonthRecord>(records, MONTH_KEY, async (stored) => {
    const month = rolledOver(stored, now);
    const runShare = month.shares[runId];
    result = undefined;
    if (runShare?.attempt === attempt && runShare.endedAt === undefined) return undefined;
    const { chargedUsd, neededUsd, shortfall } = await planClaim(records, month, claim);
    result = shortfall;
    if (shortfall) return undefined;
    return { ...month, shares: { ...month.shares, [runId]: { attempt, heldUsd: neededUsd, chargedUsd } } };
  });
  return result;
}

/** Charges the month for the spending in the run's ledger, and frees the rest. A later call updates the charge. */
export async function settleMonth(records: Records, { runId, attempt }: RunRef, now: number): Promise<void> {
  await updateRecord<MonthRecord>(records, MONTH_KEY, async (stored) => {
    const month = rolledOver(stored, now);
    const runShare = month.shares[runId];
    if (runShare?.attempt !== attempt) return undefined;
    const { usd, openUsd: unsettledUsd } = await readCommitted(records, runId);
    const endedAt = runShare.endedAt ?? now;
    const openUsd = now - endedAt < MAX_OPEN_MS ? unsettledUsd : 0;
    // Hold the money of open leases, and do not charge it yet. They may return some in a later month, and that refund
    // would be credited to a month that never paid.
    const chargedUsd = Math.max(runShare.chargedUsd, usd - openUsd);
    const settled = { attempt, heldUsd: openUsd, chargedUsd, endedAt };
    const canForget = openUsd === 0 && now - endedAt >= LATE_REPORTS_MS;
    return {
      ...month,
      spentUsd: month.spentUsd + chargedUsd - runShare.chargedUsd,
      shares: canForget ? omit(month.shares, [runId]) : { ...month.shares, [runId]: settled },
    };
  });
}

/** Settles ended runs again, because their dead workers' leases may have expired by now. Returns those runs. */
export async function resettleMonth(records: Records, now: number): Promise<RunRef[]> {
  const ended: RunRef[] = [];
  for (const [runId, { attempt, endedAt }] of Object.entries((await readMonth(records, now)).shares)) {
    if (endedAt === undefined) continue;
    await reclaimLeases(records, runId, now);
    await settleMonth(records, { runId, attempt }, now);
    ended.push({ runId, attempt });
  }
  return ended;
}
