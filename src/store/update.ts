import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../base/backoff.ts";
import type { Key, Records } from "./ports.ts";

const MAX_ATTEMPTS = 200;
const BACKOFF = { firstMs: 5, maxMs: 1000, jitter: 1 };

/** A random pause under a ceiling that doubles, so that writers who collided spread out. */
export function backOff(attempt: number): Promise<void> {
  return sleep(backoffMs(BACKOFF, attempt));
}

/**
 * Replaces a record with `change(current)`, which runs again whenever another writer comes first.
 * When it returns undefined, nothing is written and the current value is returned. The new record never expires.
 */
export async function updateRecord<T>(
  records: Records,
  key: Key,
  change: (current: T | undefined) => T | undefined | Promise<T | undefined>,
): Promise<T | undefined> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const current = await records.get<T>(key);
    const next = await change(current?.value);
    if (next === undefined) return current?.value;
    if (await records.put(key, next, { ifRevision: current?.revision ?? null })) return next;
    await backOff(attempt);
  }
  throw new Error(`The record ${key.partition} ${key.sort} changed under ${MAX_ATTEMPTS} updates in a row.`);
}

/** The first value written under a key stays, and every caller gets that one. */
export async function putOnce<T>(records: Records, key: Key, value: T): Promise<T> {
  if (await records.put(key, value, { ifRevision: null })) return value;
  // The winner may have expired or been deleted since.
  return (await updateRecord<T>(records, key, (current) => (current === undefined ? value : undefined))) as T;
}
