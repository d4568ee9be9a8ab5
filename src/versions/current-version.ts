/** Which version is current. One record, changed only by conditional writes, and copied to the file that applications read. */
import { RunError } from "../base/errors.ts";
import { FORMAT_VERSION } from "../store/format.ts";
import { taskKey } from "../store/keys.ts";
import type { Records, Stores } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { type Definition, definitionIn, findVersion, type PromptVersion } from "./versions.ts";

export interface Change {
  action: "first" | "promote" | "auto-promote" | "rollback";
  /** The version that became current. */
  version: number;
  at: string;
  runId?: string;
}

export interface CurrentVersion {
  current: number;
  /** The versions that rollbacks return to, the nearest last. */
  earlier: number[];
  /** Every change of the current version. Its length tells a run whether anyone has chosen since it began. */
  changes: Change[];
  rolledBack: number[];
  /** A hash of each step's prompt file as last seen, which tells an edit from a file that has merely fallen behind. */
  promptFile: string;
  /** The user's own edit. Runs start from it until the current version changes. */
  edit?: number;
}

/** prompts/<name>/current.json. */
export interface CurrentPrompt extends Definition {
  formatVersion: number;
  version: number;
  runId: string;
}

const headKey = (name: string) => taskKey(name, "head");

export const currentPath = (name: string): string => `prompts/${name}/current.json`;

export async function findCurrentVersion(records: Records, name: string): Promise<CurrentVersion | undefined> {
  return (await records.get<CurrentVersion>(headKey(name)))?.value;
}

export async function needVersion(records: Records, name: string, number: number): Promise<PromptVersion> {
  const version = await findVersion(records, name, number);
  if (!version) throw new RunError(`Version ${number} of ${name} is missing from the store.`);
  return version;
}

export function exported(version: PromptVersion): CurrentPrompt {
  return { formatVersion: FORMAT_VERSION, version: version.version, runId: version.runId, ...definitionIn(version) };
}

/** `change` returns nothing to leave the head as it is. The file is brought up to date either way. */
export async function updateCurrentVersion(
  stores: Stores,
  name: string,
  change: (head: CurrentVersion | undefined) => CurrentVersion | undefined | Promise<CurrentVersion | undefined>,
): Promise<CurrentVersion | undefined> {
  const head = await updateRecord<CurrentVersion>(stores.records, headKey(name), change);
  await publishCurrent(stores, name);
  return head;
}

/** Two writers may reach the file in either order, so each checks afterwards that what it wrote is still true. */
export async function publishCurrent({ records, files }: Stores, name: string): Promise<void> {
  for (;;) {
    const head = await findCurrentVersion(records, name);
    if (!head) return;
    const text = `${JSON.stringify(exported(await needVersion(records, name, head.current)), null, 2)}\n`;
    if ((await files.read(currentPath(name))) === text) return;
    await files.write(currentPath(name), text);
  }
}

export function withCurrent({ edit: _, ...head }: CurrentVersion, change: Change): CurrentVersion {
  const rollback = change.action === "rollback";
  // A person who promotes an older version that was current before rejects this one just as a rollback does.
  const wentBack =
    change.action === "promote" && change.version < head.current && head.earlier.includes(change.version);
  return {
    ...head,
    current: change.version,
    earlier: rollback ? head.earlier.slice(0, -1) : [...head.earlier, head.current],
    rolledBack: rollback || wentBack ? [...head.rolledBack, head.current] : head.rolledBack,
    changes: [...head.changes, change],
  };
}
