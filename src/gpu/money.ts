/** GPU costs in the ledger. An instance's maximum cost is reserved before launch, and determines its shutdown time. */
import { sumBy } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import type { RunRef } from "../base/run-ref.ts";
import { HOUR_MS, MINUTE_MS } from "../base/time.ts";
import { changeLedger, gpuLeases, type Lease, type Ledger } from "../budget/ledger.ts";
import { addUsage, NO_USAGE, totalAmount, type Usage, ZERO_AMOUNT } from "../budget/usage.ts";
import type { Ec2Host } from "../run/host-port.ts";
import type { Records } from "../store/ports.ts";
import type { Launch, Rental } from "./rentals.ts";
import type { GpuType } from "./sizing.ts";

/** Time that is still billed after the deadline, while the instance powers off. */
export const POWER_OFF_MS = 2 * MINUTE_MS;
/** A shorter rental would be used up by booting and pulling the models. */
export const MIN_RENTAL_MS = 15 * MINUTE_MS;

/** The cost of the EBS volume and the public IP address. */
const EXTRAS_USD_PER_HOUR = 0.05;
const LEASE_PREFIX = "gpu#";

export const usdPerHour = (type: GpuType, { priceFactor }: Pick<Ec2Host, "priceFactor">): number =>
  (type.usdPerHour + EXTRAS_USD_PER_HOUR) * priceFactor;

function leaseOf(spent: Partial<Usage>): Lease {
  const usage = addUsage(NO_USAGE, spent);
  return { limit: totalAmount(usage), usage, exposure: ZERO_AMOUNT, unstored: ZERO_AMOUNT, deadline: 0, gpu: true };
}

/** A reservation is the most that the GPU can cost. It counts as unconfirmed spending until it is settled. */
const reservation = (usd: number): Lease => leaseOf({ unconfirmed: { usd, calls: 0 } });

/** What all attempts of the run have reserved for GPUs or spent on them. */
export const gpuCommitmentUsd = (ledger: Ledger): number => sumBy(gpuLeases(ledger), (lease) => lease.limit.usd);

/** Reserves money for the attempt's GPU, and returns the dollars reserved. A repeated call keeps the first amount. */
export async function reserveGpu(
  records: Records,
  { runId, attempt }: RunRef,
  decideUsd: (ledger: Ledger) => number,
): Promise<number> {
  const id = LEASE_PREFIX + attempt;
  const { leases } = await changeLedger(records, runId, (ledger) => {
    if (ledger.attempt !== attempt) throw new RunError("The run was stopped.");
    if (id in ledger.leases) return undefined;
    const lease = reservation(decideUsd(ledger));
    return { ...ledger, leases: { ...ledger.leases, [id]: lease } };
  });
  return leases[id]?.limit.usd ?? 0;
}

function costUsd(launch: Launch | undefined, endedAt: number): number {
  if (!launch) return 0;
  // EC2 bills by the second, and for a minute at least.
  const billedMs = Math.max(MINUTE_MS, Math.min(endedAt, launch.deadline + POWER_OFF_MS) - launch.at);
  return (launch.usdPerHour * billedMs) / HOUR_MS;
}

async function replaceReservation(records: Records, { runId, attempt }: RunRef, lease: Lease): Promise<void> {
  const id = LEASE_PREFIX + attempt;
  await changeLedger(records, runId, (ledger) =>
    ledger.leases[id] && !ledger.leases[id].lapsed
      ? { ...ledger, leases: { ...ledger.leases, [id]: lease } }
      : undefined,
  );
}

/**
 * Shrinks the reservation to the launched instance's maximum cost, which frees the rest for model calls. Until now, the
 * reservation had to cover the most expensive instance type that might be launched.
 */
export function trimReservation(records: Records, ref: RunRef, launch: Launch): Promise<void> {
  return replaceReservation(records, ref, reservation(costUsd(launch, Number.POSITIVE_INFINITY)));
}

/** What the instance has cost by `now`. Returns 0 once it is settled, because the ledger then has its cost. */
export function accruedUsd({ leases }: Ledger, rental: Rental | undefined, now: number): number {
  const lease = rental?.instance && leases[LEASE_PREFIX + rental.attempt];
  return lease && !lease.lapsed ? Math.min(lease.limit.usd, costUsd(rental.launch, rental.endedAt ?? now)) : 0;
}

/** Replaces the reservation with the instance's final cost. */
export function settleGpu(records: Records, rental: Rental, endedAt: number): Promise<void> {
  const lease = leaseOf({ gpu: { usd: costUsd(rental.launch, endedAt), calls: 0 } });
  return replaceReservation(records, rental, { ...lease, lapsed: true });
}
