/** Every attempt that wants, has or has just had a GPU, in order of arrival. One record, so `maxGpus` holds. */
import type { Key, Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";

/** Written before EC2 is asked, so that a step which runs again repeats the same request. */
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
  /** Until it has launched, it is taken for dead unless it shows itself again by this time. */
  aliveUntil: number;
  /** When its turn came. */
  seatedAt?: number;
  /** How many launches EC2 has refused. */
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

/** `change` may run several times, and returns nothing to leave the list as it is. */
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
    const mine = all.find((rental) => rental.attempt === attempt);
    const changes = mine && change(mine, all);
    return changes && all.map((rental) => (rental === mine ? { ...mine, ...changes } : rental));
  });
  return rentals.find((rental) => rental.attempt === attempt);
}

export const isOverdue = (rental: Rental, now: number): boolean => now > (rental.launch?.deadline ?? rental.aliveUntil);

/** First come, first served. An overdue instance keeps its place until it has been terminated. */
export function isNext(mine: Rental, all: Rental[], maxGpus: number, now: number): boolean {
  const open = all.filter((rental) => !rental.endedAt);
  const seated = open.filter((rental) => rental.seatedAt);
  const earlier = open.slice(0, open.indexOf(mine)).filter((rental) => !rental.seatedAt && !isOverdue(rental, now));
  return seated.length + earlier.length < maxGpus;
}
