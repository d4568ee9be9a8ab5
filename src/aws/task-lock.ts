/** A task has one active run. Its lock names the execution, and is only as good as that execution is alive. */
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

/** Returns the holder, which is `lock` unless another came first. */
export const tryLock = (records: Records, lock: TaskLock): Promise<TaskLock> =>
  putOnce(records, openKey("lock", lock.name), lock);

export async function unlock(records: Records, name: string, attempt: string): Promise<void> {
  const key = openKey("lock", name);
  const held = await records.get<TaskLock>(key);
  if (held?.value.attempt === attempt) await records.delete(key, { ifRevision: held.revision });
}
