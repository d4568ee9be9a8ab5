/** A comparison's frozen start: one prompt, one list of test rows and one share of the cap for all its runs. */

import { omit } from "es-toolkit";
import { InputError } from "../../src/base/errors.ts";
import { count } from "../../src/base/format.ts";
import { hashOf } from "../../src/base/hash.ts";
import { BATCH_IGNORED } from "../../src/batch/notes.ts";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { rememberSeenRows } from "../../src/lifecycle/seen-rows.ts";
import { type Snapshot, writeRows } from "../../src/run/snapshot.ts";
import { runKey } from "../../src/store/keys.ts";
import type { Records, Stores } from "../../src/store/ports.ts";
import type { LoadedTask, Task } from "../../src/task/task.ts";
import { comparisonRunsOf, type Lineup, seedsOf } from "./entries.ts";
import { capOf, type Shares, sharesOf, type Workload } from "./shares.ts";

/** What a promotion, or another run of the task, could change before the comparison is resumed. */
interface Frozen extends Pick<Snapshot, "rows" | "notes"> {
  prompt: string;
  shares: Shares;
}

export interface ComparisonPlan extends Workload {
  id: string;
  seeds: number[];
  shares: Shares;
}

const frozenKey = (id: string) => runKey(id, "plan");

function notesOf(loaded: LoadedTask, { task, standing, rows }: Snapshot): string[] {
  const leftOut = loaded.rows.test.length - rows.test;
  return [
    standing.currentPrompt !== undefined && "The starting prompt is an edit. The current version is not compared.",
    task.prompt !== loaded.task.prompt &&
      "The starting prompt comes from the task's latest version, where that is newer than the prompt file.",
    leftOut > 0 && `Left out ${count(leftOut, "test row")} that an earlier run trained or validated on.`,
    loaded.mustPass.length > 0 && "A comparison does not score the mustPass rows.",
    loaded.task.batch === true && BATCH_IGNORED,
    ...loaded.notes,
  ].filter((note) => note !== false);
}

/** What a search is given. */
export function withoutTest(loaded: LoadedTask, task: Task): LoadedTask {
  return { ...loaded, task, rows: { ...loaded.rows, test: [] }, mustPass: [], notes: [] };
}

/** Starts where `espo run` would. It writes nothing. */
export async function workloadOf(records: Records | undefined, loaded: LoadedTask, lineup: Lineup) {
  const task = omit(loaded.task, ["batch"]);
  const [searches, seeds] = [comparisonRunsOf(task, lineup), seedsOf(task, lineup)];
  // The cap is checked for all the runs together.
  const uncapped = { ...loaded, task: { ...task, maxCostUsd: Number.MAX_VALUE, maxCalls: undefined } };
  const { runId, snapshot, rows } = await planRun(records, uncapped);
  const { prompt, reflection } = snapshot.task;
  const plans = await Promise.all(
    searches.map((search) => planRun(undefined, withoutTest(loaded, { ...snapshot.task, ...search }))),
  );
  return {
    id: `compare-${hashOf([runId, capOf(task), lineup.entries, seeds]).slice(0, 12)}`,
    snapshot: { ...snapshot, task: { ...task, prompt, reflection }, notes: notesOf(loaded, snapshot) },
    rows,
    seeds,
    searches,
    alone: plans.map((plan) => plan.snapshot),
    prompts: 1 + lineup.entries.length * seeds.length,
  };
}

/** Refuses what cannot be compared, and writes nothing. */
export async function planComparison(records: Records, loaded: LoadedTask, lineup: Lineup): Promise<ComparisonPlan> {
  const work = await workloadOf(records, loaded, lineup);
  const frozen = (await records.get<Frozen>(frozenKey(work.id)))?.value;
  if (frozen) {
    const { prompt, shares, ...facts } = frozen;
    return { ...work, shares, snapshot: { ...work.snapshot, ...facts, task: { ...work.snapshot.task, prompt } } };
  }
  if (work.rows.test.length === 0) {
    const cause = `Optimizers are compared on test rows, and the task has none${loaded.rows.test.length > 0 ? " that it has not trained or validated on" : ""}.`;
    throw new InputError([{ file: "espo.yaml", cause, fix: 'Add rows, or give "data" or "split" a test part.' }]);
  }
  return { ...work, shares: sharesOf(work) };
}

/** The caller holds the task's lock. */
export async function freeze(
  { records, files }: Stores,
  { id, snapshot, rows, shares }: ComparisonPlan,
): Promise<void> {
  if (await records.get(frozenKey(id))) return;
  await rememberSeenRows(records, snapshot.task.name, rows);
  await writeRows(files, id, { train: [], validation: [], test: rows.test, mustPass: [] });
  const frozen: Frozen = { prompt: snapshot.task.prompt, rows: snapshot.rows, notes: snapshot.notes, shares };
  await records.put(frozenKey(id), frozen);
}
