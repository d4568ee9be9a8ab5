/**
 * A rental is one attempt's use of a GPU, from queueing to termination. All rentals are kept in one record, in order of
 * arrival, so that `maxGpus` is enforced atomically.
 */
import type { Key, Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";

/** Stored before EC2 is called, so that a retried handler repeats the same request. */
export interface Launch {
  type: string;
  subnet: string;
  usdPerHour: number;
  at: number;
  /** When the instance turns itself off. */
  deadline: number;
  limitedBy: "maxCostUsd" | "maxGpuHours";
}

export interface Rental {
  runId: string;
  attempt: string;
  queuedAt: number;
  /** Before launch, the attempt is considered dead unless it polls again by this time. */
  aliveUntil: number;
  /** When the attempt left the queue and was allowed to launch. */
  seatedAt?: number;
  /** How many launch requests have failed with a launch error. */
  refusals: number;
  launch?: Launch;
  instance?: { id: string; address: string };
  /** When the models had been pulled, and how many student calls earlier attempts had made. */
  ready?: { at: number; studentCalls: number };
  endedAt?: number;
}

const KEY: Key = { partition: "gpus", sort: "rentals" };

export async function readRentals(records: Records): Promise<Rental[]> {
  return (await records.get<Rental[]>(KEY))?.value ?? [];
}

export async function findRental(records: Records, attempt: string): Promise<Rental | undefined> {
  return (await readRentals(records)).find((rental) => rental.attempt === attempt);
}

/** `change` may run several times. It returns undefined to leave the list unchanged. */
export async function changeRentals(
  records: Records,
  change: (rentals: Rental[]) => Rental[] | undefined,
): Promise<Rental[]> {
  return (await updateRecord<Rental[]>(records, KEY, (rentals = []) => change(rentals))) ?? [];
}

export async function changeRental(
  records: Records,
  attempt: string,
  change: (rental: Rental, all: Rental[]) => Partial<Rental> | undefined,
): Promise<Rental | undefined> {
  const rentals = await changeRentals(records, (all) => {
    const target = all.find((rental) => rental.attempt === attempt);
    const changes = target && change(target, all);
    return changes && all.map((rental) => (rental === target ? { ...target, ...changes } : rental));
  });
  return rentals.find((rental) => rental.attempt === attempt);
}

export const isOverdue = (rental: Rental, now: number): boolean => now > (rental.launch?.deadline ?? rental.aliveUntil);

/**
 * Whether the rental may leave the queue: first come, first served. An overdue instance counts towards `maxGpus` until
 * it is terminated.
 */
export function isNextInQueue(target: Rental, all: Rental[], maxGpus: number, now: number): boolean {
  const open = all.filter((rental) => !rental.endedAt);
  const active = open.filter((rental) => rental.seatedAt);
  const earlier = open.slice(0, open.indexOf(target)).filter((rental) => !rental.seatedAt && !isOverdue(rental, now));
  return active.length + earlier.length < maxGpus;
}
