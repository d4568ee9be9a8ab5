import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../base/backoff.ts";
import type { Key, Records } from "./ports.ts";

const MAX_TRIES = 200;
const BACKOFF = { firstMs: 5, maxMs: 1000, jitter: 1 };

/** Sleeps for a random time that grows with `tries`, so that writers who collided do not collide again. */
export function sleepBeforeRetry(tries: number): Promise<void> {
  return sleep(backoffMs(BACKOFF, tries));
}

/**
 * Replaces a record with `change(current)`. If another writer changes the record first, `change` runs again.
 * If `change` returns undefined, nothing is written and the current value is returned. The new record never expires.
 */
export async function updateRecord<T>(
  records: Records,
  key: Key,
  change: (current: T | undefined) => T | undefined | Promise<T | undefined>,
): Promise<T | undefined> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const current = await records.get<T>(key);
    const next = await change(current?.value);
    if (next === undefined) return current?.value;
    if (await records.put(key, next, { ifRevision: current?.revision ?? null })) return next;
    await sleepBeforeRetry(tries);
  }
  throw new Error(`The record ${key.partition} ${key.sort} changed under ${MAX_TRIES} updates in a row.`);
}

/** Writes `value` only if the key has no record. Returns the stored value, so all callers get the first one. */
export async function putOnce<T>(records: Records, key: Key, value: T): Promise<T> {
  if (await records.put(key, value, { ifRevision: null })) return value;
  // The record that blocked the write may have expired or been deleted since then.
  return (await updateRecord<T>(records, key, (current) => (current === undefined ? value : undefined))) as T;
}
