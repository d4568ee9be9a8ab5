/** Keeps an unrelated task from using another task's name, which would change that task's versions and looks. */
import { isEqual } from "es-toolkit";
import { findSnapshot, readRows } from "../run/snapshot.ts";
import type { Stores } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { maskControlCharacters, quoteInput, throwInputError } from "../task/problems.ts";
import { type LoadedTask, SPLITS } from "../task/task.ts";
import { findCurrentVersion, requireVersion } from "../versions/current-version.ts";
import { comparePrompt, compareRows, sampleOfRows } from "../versions/likeness.ts";
import { DISOWNED, type Owner, ownerKey, type TaskAddress } from "../versions/owner.ts";
import { listVersions, versionPrompt } from "../versions/versions.ts";

export interface Claimant {
  address: TaskAddress;
  /** Whether there is still a task file at this path. Absent in the cloud, which cannot see the user's disk. */
  fileExists?(path: string): boolean;
  /** The flags that make an espo command use this store, each after a space. */
  flags?: string;
}

type OwnerRecord = Owner | typeof DISOWNED | undefined;

/** A store of an earlier release has no record of an owner. The owner is then the task that made the current version. */
async function ownerOfCurrentVersion({ records, files }: Stores, name: string): Promise<Owner | undefined> {
  const versionRecord = await findCurrentVersion(records, name);
  if (!versionRecord) return undefined;
  const version = await requireVersion(records, name, versionRecord.current);
  const snapshot = await findSnapshot(files, version.runId);
  if (!snapshot) return undefined;
  const rows = await Promise.all(SPLITS.map((split) => readRows(files, version.runId, split, 0, snapshot.rows[split])));
  return { address: {}, prompt: versionPrompt(version), rows: sampleOfRows(rows.flat()) };
}

/** A repository counts before a path, because CI may check out several repositories at one path. */
function sharesAddress(a: TaskAddress, b: TaskAddress): boolean {
  const kind = (["upload", "repository", "file"] as const).find((kind) => a[kind] && b[kind]);
  return kind !== undefined && a[kind] === b[kind];
}

/** Whether the owner's task file is still in its place. `unknown` covers a stack, and another repository. */
type Whereabouts = "in-place" | "gone" | "unknown";

function whereaboutsOf({ address: { file, repository } }: Owner, { address, fileExists }: Claimant): Whereabouts {
  if (file === undefined || file === address.file || !fileExists) return "unknown";
  if (fileExists(file)) return "in-place";
  return repository && address.repository ? "unknown" : "gone";
}

/**
 * While the owner is still in its place, a task elsewhere must be a copy of it, in both prompt and rows. Otherwise the
 * owner may have moved, and changed on the way. A like prompt with like labels is weak evidence, because two yes-or-no
 * tasks may share a template. So it counts only if the owner is known to be gone.
 */
async function isSameTask({ records }: Stores, name: string, owner: Owner, other: Owner, whereabouts: Whereabouts) {
  const knownPrompts = [owner.prompt, ...(await listVersions(records, name)).map(versionPrompt)];
  const [prompt, rows] = [comparePrompt(knownPrompts, other.prompt), compareRows(owner.rows, other.rows)];
  const isCopy = prompt !== "different" && (rows === "same" || rows === "same-inputs");
  if (isCopy || whereabouts === "in-place") return isCopy;
  if (rows !== "same-labels") return rows === "same";
  return prompt === "same" || (prompt === "edited" && whereabouts === "gone");
}

function throwNameTaken(name: string, location: string | undefined, flags = ""): never {
  return throwInputError(
    { file: "espo.yaml" },
    `The name ${quoteInput(name)} belongs to another task${location ? `, in ${maskControlCharacters(location)}` : ""}, whose prompt or rows differ from this one's.`,
    `Give this task a name of its own, with a line such as "name: ${name}-2". If it is the same task, run "espo prompt disown ${name}${flags}" first.`,
  );
}

/** Returns the record to store, or undefined to keep the stored one. Throws if the name belongs to another task. */
async function nextOwner(
  stores: Stores,
  { task: { name, prompt }, rows }: LoadedTask,
  claimant: Claimant,
  stored: OwnerRecord,
): Promise<Owner | undefined> {
  const { address, flags } = claimant;
  const claimed: Owner = { address, prompt, rows: sampleOfRows(SPLITS.flatMap((split) => rows[split])) };
  const owner = stored ?? (await ownerOfCurrentVersion(stores, name));
  if (owner === undefined || owner === DISOWNED) return claimed;

  if (!sharesAddress(owner.address, address)) {
    const { file, upload } = owner.address;
    const whereabouts = whereaboutsOf(owner, claimant);
    const ownerIsInPlace = whereabouts === "in-place";
    if (!(await isSameTask(stores, name, owner, claimed, whereabouts)))
      throwNameTaken(name, ownerIsInPlace ? file : upload, flags);
    // A copy may run, but does not become the owner: it could then be edited into another task and keep the name.
    if (ownerIsInPlace) return undefined;
  }
  const next = { ...claimed, address: { ...owner.address, ...address } };
  return isEqual(next, stored) ? undefined : next;
}

/**
 * Makes the task the owner of its name, and returns the task to run. That is a trial if the task is a copy of the owner.
 * Throws an `InputError` if an unrelated task has the name.
 */
export async function claimOwnership(stores: Stores, loaded: LoadedTask, claimant: Claimant): Promise<LoadedTask> {
  const owner = await updateRecord<NonNullable<OwnerRecord>>(stores.records, ownerKey(loaded.task.name), (stored) =>
    nextOwner(stores, loaded, claimant, stored),
  );
  const isCopy =
    typeof owner === "object" &&
    !sharesAddress(owner.address, claimant.address) &&
    whereaboutsOf(owner, claimant) === "in-place";
  const trial = loaded.trial ?? { flags: [], student: loaded.task.student };
  return isCopy ? { ...loaded, trial } : loaded;
}

/** Throws as `claimOwnership` would, and writes nothing. */
export async function checkOwnership(stores: Stores, loaded: LoadedTask, claimant: Claimant): Promise<void> {
  await nextOwner(stores, loaded, claimant, (await stores.records.get<OwnerRecord>(ownerKey(loaded.task.name)))?.value);
}
