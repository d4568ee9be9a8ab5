/** The list of folders whose task has `schedule: nightly`. Only an upload adds a folder to it. */
import { hashOf } from "../../base/hash.ts";
import type { Key, Records } from "../../store/ports.ts";

export interface ScheduledTask {
  prefix: string;
  name: string;
  /** The folder's fingerprint after its last valid upload. */
  seen: string;
  uploadedAt: number;
}

export const NIGHTLY_PARTITION = "nightly";

const scheduledKey = (prefix: string): Key => ({ partition: NIGHTLY_PARTITION, sort: `folder#${hashOf(prefix)}` });

export async function findScheduled(records: Records, prefix: string): Promise<ScheduledTask | undefined> {
  return (await records.get<ScheduledTask>(scheduledKey(prefix)))?.value;
}

export async function listScheduled(records: Records): Promise<ScheduledTask[]> {
  return (await records.query<ScheduledTask>(NIGHTLY_PARTITION, "folder#")).map(({ value }) => value);
}

export async function scheduleTask(records: Records, entry: ScheduledTask): Promise<void> {
  await records.put(scheduledKey(entry.prefix), entry);
}

/** Removes the folder from the list, unless it was uploaded again after `asOf`. */
export async function unscheduleTask(records: Records, prefix: string, asOf: number): Promise<void> {
  const stored = await records.get<ScheduledTask>(scheduledKey(prefix));
  if (stored && stored.value.uploadedAt <= asOf) {
    await records.delete(scheduledKey(prefix), { ifRevision: stored.revision });
  }
}
