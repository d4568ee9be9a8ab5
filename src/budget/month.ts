/**
 * The stack's money for the calendar month (UTC), in one record that changes only by conditional writes.
 * What runs have spent plus what they hold never passes the monthly limit. Holds carry over into the next month, and
 * a run is charged to the month in which it ends, so one that spans midnight counts in both.
 */
import { omit, sumBy } from "es-toolkit";
import type { RunRef } from "../base/run-ref.ts";
import { DAY_MS, HOUR_MS } from "../base/time.ts";
import type { Key, Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { type Lease, readLedger, reclaimLeases, roomLeft } from "./ledger.ts";
import { NOTHING } from "./usage.ts";

interface Share {
  attempt: string;
  /** What the attempt may still add to `chargedUsd`. */
  heldUsd: number;
  /** How much of the run's ledger has been charged, to this month or an earlier one. */
  chargedUsd: number;
  endedAt?: number;
}

export interface Month {
  /** Such as "2027-01". */
  month: string;
  spentUsd: number;
  /** By run. */
  shares: Record<string, Share>;
}

export interface Shortfall {
  neededUsd: number;
  /** Of the month's limit, whatever other runs hold. */
  unspentUsd: number;
  /** There may be enough once other runs give back what they hold. */
  worthWaiting: boolean;
}

export interface MonthClaim extends RunRef {
  capUsd: number;
  monthlyUsd: number;
}

const KEY: Key = { partition: "stack", sort: "month" };
/** Workers and a GPU can still report to the ledger of a stopped run. */
const LATE_REPORTS_MS = HOUR_MS;
/** A hold that nothing has settled by then is charged in full. */
const MAX_HOLD_MS = DAY_MS;
/** Sums of prices differ in their last bits. */
const ROUNDING_USD = 1e-9;

const monthOf = (time: number): string => new Date(time).toISOString().slice(0, 7);

function asOf(stored: Month | undefined, now: number): Month {
  // A clock that is a little behind must not turn the month back.
  if (stored && stored.month >= monthOf(now)) return stored;
  return { month: monthOf(now), spentUsd: 0, shares: stored?.shares ?? {} };
}

export async function readMonth(records: Records, now: number): Promise<Month> {
  return asOf((await records.get<Month>(KEY))?.value, now);
}

/** A GPU's reservation has no deadline, and is unconfirmed until the instance has ended. */
const isOpen = ({ lapsed, deadline, usage }: Lease): boolean =>
  !lapsed || (deadline === 0 && usage.unconfirmed.usd > 0);

/** The most that a run can have spent, with each lease at its limit, and how much of that may yet come back. */
async function committed(records: Records, runId: string): Promise<{ usd: number; openUsd: number }> {
  const ledger = await readLedger(records, runId);
  const leases = Object.values(ledger.leases);
  const openUsd = sumBy(leases, (lease) => (isOpen(lease) ? lease.limit.usd : 0));
  return { usd: 0 - roomLeft(NOTHING, ledger, leases).usd, openUsd };
}

async function plan(records: Records, month: Month, { runId, capUsd, monthlyUsd }: Omit<MonthClaim, "attempt">) {
  const { usd, openUsd } = await committed(records, runId);
  // An open lease may give its money back, for this attempt to spend.
  const before = month.shares[runId]?.chargedUsd ?? usd;
  const chargedUsd = Math.min(before, usd - openUsd);
  const neededUsd = Math.max(0, capUsd - chargedUsd);
  const unspentUsd = Math.max(0, monthlyUsd - month.spentUsd);
  const heldUsd = sumBy(Object.entries(month.shares), ([id, share]) => (id === runId ? 0 : share.heldUsd));
  const fits = (roomUsd: number) => neededUsd <= Math.max(0, roomUsd) + ROUNDING_USD;
  const shortfall = fits(unspentUsd - heldUsd) ? undefined : { neededUsd, unspentUsd, worthWaiting: fits(unspentUsd) };
  return { chargedUsd, neededUsd, shortfall };
}

/** What `leaseFromMonth` would answer. */
export async function findShortfall(
  records: Records,
  claim: Omit<MonthClaim, "attempt">,
  now: number,
): Promise<Shortfall | undefined> {
  return (await plan(records, await readMonth(records, now), claim)).shortfall;
}

/** Holds what is left of the run's cap, or says why it cannot. The caller holds the task's lock. */
export async function leaseFromMonth(records: Records, claim: MonthClaim, now: number): Promise<Shortfall | undefined> {
  const { runId, attempt } = claim;
  let refusal: Shortfall | undefined;
  await updateRecord<Month>(records, KEY, async (stored) => {
    const month = asOf(stored, now);
    const share = month.shares[runId];
    refusal = undefined;
    if (share?.attempt === attempt && share.endedAt === undefined) return undefined;
    const { chargedUsd, neededUsd, shortfall } = await plan(records, month, claim);
    refusal = shortfall;
    if (shortfall) return undefined;
    return { ...month, shares: { ...month.shares, [runId]: { attempt, heldUsd: neededUsd, chargedUsd } } };
  });
  return refusal;
}

/** Charges what the run's ledger shows, and frees the rest. Called again, it corrects the charge. */
export async function settleMonth(records: Records, { runId, attempt }: RunRef, now: number): Promise<void> {
  await updateRecord<Month>(records, KEY, async (stored) => {
    const month = asOf(stored, now);
    const share = month.shares[runId];
    if (share?.attempt !== attempt) return undefined;
    const { usd, openUsd: unsettledUsd } = await committed(records, runId);
    const endedAt = share.endedAt ?? now;
    const openUsd = now - endedAt < MAX_HOLD_MS ? unsettledUsd : 0;
    // Open leases stay a hold, so that what they give back is never taken off a month that was not charged for it.
    const chargedUsd = Math.max(share.chargedUsd, usd - openUsd);
    const settled = { attempt, heldUsd: openUsd, chargedUsd, endedAt };
    const final = openUsd === 0 && now - endedAt >= LATE_REPORTS_MS;
    return {
      ...month,
      spentUsd: month.spentUsd + chargedUsd - share.chargedUsd,
      shares: final ? omit(month.shares, [runId]) : { ...month.shares, [runId]: settled },
    };
  });
}

/** Settles ended runs again, once their dead workers' leases can be reclaimed, and returns them. */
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
