/** Intake's records for each folder under tasks/: the task name that it claims, and the contents last handled. */

import { findRun } from "../../run/status.ts";
import { taskKey } from "../../store/keys.ts";
import type { Key, Records } from "../../store/ports.ts";
import { updateRecord } from "../../store/update.ts";
import { maskControlCharacters, quoteInput, throwInputError } from "../../task/problems.ts";
import { listFolder } from "./listing.ts";
import type { IntakePorts } from "./ports.ts";
import { type IntakeAction, type IntakeState, isUpload } from "./state.ts";
import { dropWatch, takeWatch } from "./watch.ts";

interface Handled {
  fingerprint: string;
  at: number;
  /** Absent if intake started no run, for example because the task is invalid or waits for the nightly execution. */
  runId?: string;
}

const folderKey = (prefix: string, field: "name" | "handled"): Key => ({ partition: `folder#${prefix}`, sort: field });
const ownerKey = (name: string) => taskKey(name, "folder");

/**
 * Whether intake has already handled these contents. If they started no run, or their run ended with an error, a newer
 * request tries again, but a duplicate of the original event does not.
 */
export async function isHandled(records: Records, { prefix, seen, requestedAt }: IntakeState): Promise<boolean> {
  const handled = (await records.get<Handled>(folderKey(prefix, "handled")))?.value;
  if (handled?.fingerprint !== seen) return false;
  if (!handled.runId) return requestedAt <= handled.at;
  const run = await findRun(records, handled.runId);
  return !run?.error || requestedAt <= (run.endedAt ?? handled.at);
}

export async function markHandled({ records, now }: IntakePorts, state: IntakeState, runId?: string): Promise<void> {
  if (!isUpload(state)) return;
  await records.put(folderKey(state.prefix, "handled"), {
    fingerprint: state.seen,
    at: now(),
    runId,
  } satisfies Handled);
}

/**
 * Stops watching the folder and returns `result`, or polls again if the folder has changed. The watch is dropped before
 * the final listing, so every change is either seen here or picked up by a new execution.
 */
export async function finishOrPollAgain(
  ports: IntakePorts,
  state: IntakeState,
  execution: string,
  result: IntakeAction,
): Promise<IntakeAction> {
  const { prefix, requestedAt } = state;
  if (!isUpload(state)) return result;
  await dropWatch(ports.records, prefix, execution);
  const changed = (await listFolder(ports.uploads, prefix)).fingerprint !== state.seen;
  return changed && (await takeWatch(ports, { prefix, execution, requestedAt })) ? { ...state, next: "poll" } : result;
}

export async function findOwner(records: Records, name: string): Promise<string | undefined> {
  return (await records.get<string>(ownerKey(name)))?.value;
}

/** A task name belongs to the first folder that uses it, until that folder is emptied or uses another name. */
export async function claimName({ records, uploads }: IntakePorts, prefix: string, name: string): Promise<void> {
  await records.put(folderKey(prefix, "name"), name);
  const stillClaims = async (folder: string) =>
    (await records.get<string>(folderKey(folder, "name")))?.value === name &&
    (await listFolder(uploads, folder)).objects.length > 0;
  const owner = await updateRecord<string>(records, ownerKey(name), async (current) =>
    current === prefix || (current && (await stillClaims(current))) ? undefined : prefix,
  );
  if (owner === prefix) return;
  throwInputError(
    { file: "espo.yaml" },
    `The name ${quoteInput(name)} belongs to the task in ${maskControlCharacters(owner ?? "")}.`,
    'Give this task a "name" of its own, or remove that folder and upload this one again.',
  );
}
