/** A nightly run's seed is new for each change, and derived from it, so that the same change is always the same run. */
import { hashOf } from "../../base/hash.ts";
import { planRun } from "../../lifecycle/create-run.ts";
import { findRun, isFinished, type RunRecord } from "../../run/status.ts";
import { taskKey } from "../../store/keys.ts";
import type { Records, Stores } from "../../store/ports.ts";
import { findRegression, type Regression } from "../../versions/regression.ts";
import { type Admission, runAdmission, type Written } from "./admission.ts";

/** `runId` covers all that the user wrote, their seed included. */
const seedFor = ({ runId }: Written, fall: Regression | undefined): number =>
  Number.parseInt(hashOf([runId, fall?.checkId ?? null]).slice(0, 7), 16);

/** Saves planning the run again each night, only to learn its id. */
const reseededKey = (written: Written, fall: Regression | undefined) =>
  taskKey(written.loaded.task.name, "reseeded", written.runId, seedFor(written, fall));

/** The run that this very task has had, with either seed. One from before a fall no longer counts. */
export async function findOwnRun(records: Records, written: Written): Promise<RunRecord | undefined> {
  const fall = await findRegression(records, written.loaded.task.name);
  const reseeded = (await records.get<string>(reseededKey(written, fall)))?.value;
  const runs = await Promise.all([reseeded, written.runId].map(async (id) => (id ? findRun(records, id) : undefined)));
  const valid = runs.filter((run) => run && run.createdAt >= (fall?.at ?? 0));
  return valid.find((run) => isFinished(run?.status)) ?? valid[0];
}

export async function reseededAdmission(stores: Stores, written: Written): Promise<Admission> {
  const { task, notes } = written.loaded;
  const fall = await findRegression(stores.records, task.name);
  const seed = seedFor(written, fall);
  const loaded = { ...written.loaded, task: { ...task, seed }, notes: [...notes, noteFor(seed, fall)] };
  const { runId } = await planRun(stores.records, loaded);
  await stores.records.put(reseededKey(written, fall), runId);
  return runAdmission(stores, { loaded, runId });
}

function noteFor(seed: number, fall: Regression | undefined): string {
  const since = fall ? ` It reuses no reply from before the drift check ${fall.checkId} found a fall.` : "";
  return `The nightly schedule started this run, with the seed ${seed}.${since}`;
}
