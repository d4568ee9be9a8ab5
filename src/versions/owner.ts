/** Records which task owns a name, and so its versions and looks. */
import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { findCurrentVersion } from "./current-version.ts";
import type { RowSample } from "./likeness.ts";

/** Where a task is kept. A task at the same address is the same task, however it was edited. */
export interface TaskAddress {
  /** The task file's real path. A stack gets only a hash of it. */
  file?: string;
  /** A hash of the Git repository's origin and of the task file's path in it, which every checkout shares. */
  repository?: string;
  /** The task's folder in the stack's bucket. */
  upload?: string;
}

export interface Owner {
  address: TaskAddress;
  /** The prompt file and the rows, as the owner last had them. */
  prompt: string;
  rows: RowSample;
}

/** The record holds `DISOWNED` between `espo prompt disown` and the next run. */
export const DISOWNED = "disowned";

export const ownerKey = (name: string) => taskKey(name, "owner");

/** Lets the next task that runs under this name take it, with its versions and looks. False if no task has the name. */
export async function disown(records: Records, name: string): Promise<boolean> {
  const isTaken = (await records.get(ownerKey(name))) ?? (await findCurrentVersion(records, name));
  return isTaken !== undefined && records.put(ownerKey(name), DISOWNED);
}
