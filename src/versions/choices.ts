/** What people do with versions: read them, promote one, roll back. */
import { InputError } from "../base/errors.ts";
import type { Records, Stores } from "../store/ports.ts";
import {
  type Change,
  type CurrentVersion,
  findCurrentVersion,
  updateCurrentVersion,
  withCurrent,
} from "./current-version.ts";
import { type Evidence, findVersion, listEvidence, listVersions, type PromptVersion } from "./versions.ts";

export interface PromptHistory {
  name: string;
  current: number;
  versions: (PromptVersion & { rolledBack: boolean; scores: Evidence[] })[];
  changes: Change[];
}

const refusal = (name: string, cause: string, fix: string) => new InputError([{ file: name, cause, fix }]);

export function noSuchPrompt(name: string): InputError {
  return refusal(
    name,
    "No task of this name has a prompt yet.",
    'A task gets one on its first run; "espo runs" lists the names.',
  );
}

export async function readHistory(records: Records, name: string): Promise<PromptHistory> {
  const head = await findCurrentVersion(records, name);
  if (!head) throw noSuchPrompt(name);
  const [versions, evidence] = await Promise.all([listVersions(records, name), listEvidence(records, name)]);
  return {
    name,
    current: head.current,
    versions: versions.map((version) => ({
      ...version,
      rolledBack: head.rolledBack.includes(version.version),
      scores: evidence.filter((measured) => measured.version === version.version),
    })),
    changes: head.changes,
  };
}

/** The current version, unless a number is given. */
export async function readVersion(records: Records, name: string, number?: number): Promise<PromptVersion> {
  const head = await findCurrentVersion(records, name);
  if (!head) throw noSuchPrompt(name);
  const version = await findVersion(records, name, number ?? head.current);
  if (!version) throw refusal(name, `There is no version ${number}.`, `"espo prompt history ${name}" lists them.`);
  return version;
}

export interface Switch {
  from: number;
  to: number;
}

/** A person chooses with one current version in mind, so the choice is refused if that changes under it. */
async function choose(
  stores: Stores,
  name: string,
  change: (head: CurrentVersion) => Change | undefined,
): Promise<Switch> {
  const seen = await findCurrentVersion(stores.records, name);
  if (!seen) throw noSuchPrompt(name);
  const chosen = change(seen);
  await updateCurrentVersion(stores, name, (head) => {
    if (head?.changes.length !== seen.changes.length) {
      throw refusal(name, "The current version has just changed.", "Look at the history, and try again.");
    }
    return chosen && withCurrent(head, chosen);
  });
  return { from: seen.current, to: chosen?.version ?? seen.current };
}

export async function promoteVersion(
  stores: Stores,
  name: string,
  number: number,
  { at, force = false }: { at: string; force?: boolean },
): Promise<Switch> {
  const { version } = await readVersion(stores.records, name, number);
  const asWinner = (await listEvidence(stores.records, name)).findLast(
    (measured) => measured.version === version && measured.verdict !== null,
  );
  if (!force && asWinner && asWinner.mustPassFailed.length > 0) {
    const cause = `Version ${version} did not pass these mustPass rows: ${asWinner.mustPassFailed.join(", ")}.`;
    throw refusal(name, cause, "Add --force to promote it all the same.");
  }
  return choose(stores, name, (head) => (head.current === version ? undefined : { action: "promote", version, at }));
}

export function rollBack(stores: Stores, name: string, at: string): Promise<Switch> {
  return choose(stores, name, ({ earlier, current }) => {
    const version = earlier.at(-1);
    if (version === undefined)
      throw refusal(name, `No version was current before version ${current}.`, "Promote the one that you want.");
    return { action: "rollback", version, at };
  });
}
