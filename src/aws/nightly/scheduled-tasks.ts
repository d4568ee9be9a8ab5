/** The folders whose task has `schedule: nightly`. Only an upload adds one. */
import { hashOf } from "../../base/hash.ts";
import type { Key, Records } from "../../store/ports.ts";

export interface Scheduled {
  prefix: string;
  name: string;
  /** The folder's fingerprint when its last good upload had gone quiet. */
  seen: string;
  uploadedAt: number;
}

export const NIGHTLY_PARTITION = "nightly";

const rosterKey = (prefix: string): Key => ({ partition: NIGHTLY_PARTITION, sort: `folder#${hashOf(prefix)}` });

export async function findScheduled(records: Records, prefix: string): Promise<Scheduled | undefined> {
  return (await records.get<Scheduled>(rosterKey(prefix)))?.value;
}

export async function listScheduled(records: Records): Promise<Scheduled[]> {
  return (await records.query<Scheduled>(NIGHTLY_PARTITION, "folder#")).map(({ value }) => value);
}

export async function schedule(records: Records, entry: Scheduled): Promise<void> {
  await records.put(rosterKey(entry.prefix), entry);
}

/** An upload that came after `asOf` knows better than the caller, and stands. */
export async function unschedule(records: Records, prefix: string, asOf: number): Promise<void> {
  const stored = await records.get<Scheduled>(rosterKey(prefix));
  if (stored && stored.value.uploadedAt <= asOf) {
    await records.delete(rosterKey(prefix), { ifRevision: stored.revision });
  }
}
