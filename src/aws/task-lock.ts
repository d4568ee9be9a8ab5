/** A lock that allows one active run per task. The lock names an execution, and is stale once that execution ends. */
import type { RunRef } from "../base/run-ref.ts";
import type { Records } from "../store/ports.ts";
import { putOnce } from "../store/update.ts";
import { openKey } from "./ports.ts";

export interface TaskLock extends RunRef {
  name: string;
  lockedAt: number;
}

export async function findLock(records: Records, name: string): Promise<TaskLock | undefined> {
  return (await records.get<TaskLock>(openKey("lock", name)))?.value;
}

/** Returns the stored lock, which is `lock` unless another attempt locked the task first. */
export const tryLock = (records: Records, lock: TaskLock): Promise<TaskLock> =>
  putOnce(records, openKey("lock", lock.name), lock);

export async function unlock(records: Records, name: string, attempt: string): Promise<void> {
  const key = openKey("lock", name);
  const stored = await records.get<TaskLock>(key);
  if (stored?.value.attempt === attempt) await records.delete(key, { ifRevision: stored.revision });
}
