import { mapValues, omit } from "es-toolkit";
import { InputError, type Problem } from "../base/errors.ts";
import { count, dollars } from "../base/format.ts";
import { hashOf } from "../base/hash.ts";
import { seededRandom, shuffled } from "../base/random.ts";
import { hasDemos, STARTING_PROMPT_HOLDS_ROWS_NOTE } from "../demos/text.ts";
import { estimateCallCosts } from "../forecast/estimate.ts";
import { withoutTimeouts } from "../metrics/metrics.ts";
import type { Row } from "../metrics/row.ts";
import { minimumCapOf, optimizerOf, usesReflection } from "../optimizers/index.ts";
import { findSnapshot, type Snapshot, writeRows, writeSnapshot } from "../run/snapshot.ts";
import { type RunRecord, statusKey } from "../run/status.ts";
import type { Records, Stores } from "../store/ports.ts";
import { putOnce } from "../store/update.ts";
import { NO_TEST_ROWS_LEFT_NOTE } from "../task/no-test-rows-left.ts";
import type { LoadedTask, RowSet, Task } from "../task/task.ts";
import { findRegression } from "../versions/regression.ts";
import { chooseStart } from "../versions/starting-point.ts";
import { rememberSeenRows, unseenTestRows } from "./seen-rows.ts";

export interface RunPlan {
  runId: string;
  snapshot: Snapshot;
  rows: Record<RowSet, Row[]>;
}

/** Builds a run's id, snapshot and rows without writing anything. Throws if the task cannot be optimized. */
export async function planRun(records: Records | undefined, loaded: LoadedTask): Promise<RunPlan> {
  const writtenTask = loaded.task;
  if (!writtenTask.reflection && usesReflection(writtenTask.optimizer)) {
    const fix = "Add one, such as: reflection: anthropic/claude-sonnet-5-6";
    throw new InputError([{ file: "espo.yaml", cause: "Optimizing needs a reflection model.", fix }]);
  }
  const { prompt, versionState, notes: startNotes } = await chooseStart(records, writtenTask);
  const task = { ...writtenTask, prompt };

  const unseen = await unseenTestRows(records, loaded);
  const leftOutCount = loaded.rows.test.length - unseen.length;
  const notes = [...startNotes, ...loaded.notes];
  if (hasDemos(prompt)) notes.push(STARTING_PROMPT_HOLDS_ROWS_NOTE);
  if (leftOutCount > 0)
    notes.push(`Left out ${count(leftOutCount, "test row")} that an earlier run trained or validated on.`);
  if (leftOutCount > 0 && unseen.length === 0) notes.push(NO_TEST_ROWS_LEFT_NOTE);

  const rows = mapValues({ ...loaded.rows, test: unseen, mustPass: loaded.mustPass }, (split, name) =>
    shuffled(split, seededRandom(task.seed, "rows", name)),
  );
  const added = optimizerOf(task.optimizer).demoCost?.(task.optimizer, task, rows.train, "typical");
  const costs = {
    ...estimateCallCosts(task, task.reflection ?? task.student, [...rows.train, ...rows.validation]),
    added,
  };
  const snapshot = {
    task,
    standing: versionState,
    places: loaded.locations,
    rows: mapValues(rows, (split) => split.length),
    costs,
    notes,
    repliesSince: (await findRegression(records, task.name))?.at,
  };
  rejectSmallCap(snapshot);
  return { runId: runIdOf(writtenTask, { ...loaded.rows, mustPass: loaded.mustPass }), snapshot, rows };
}

/** Stores a new run, or returns the existing one if the task is unchanged. The caller must hold the task's lock. */
export async function createRun({ records, files }: Stores, loaded: LoadedTask, now: number): Promise<RunRecord> {
  const { runId, snapshot, rows } = await planRun(records, loaded);
  const { name } = snapshot.task;
  const savedSnapshot = await findSnapshot(files, runId);
  if (!savedSnapshot) {
    await rememberSeenRows(records, name, loaded.rows);
    await writeRows(files, runId, rows);
  }
  // Always rewrite the snapshot's task, because a resumed run may have a new concurrency or timeout.
  await writeSnapshot(files, runId, {
    ...(savedSnapshot ?? snapshot),
    task: { ...snapshot.task, prompt: (savedSnapshot ?? snapshot).task.prompt },
    places: snapshot.places,
  });
  return putOnce<RunRecord>(records, statusKey(runId), { runId, name, status: "created", createdAt: now });
}

/**
 * Hashes every user input that can change the result. So an unchanged task resumes its run, and an edited task starts a
 * new run. The current version is left out, because a promotion must not make an unchanged task run again.
 */
function runIdOf(task: Task, rows: Record<RowSet, Row[]>): string {
  return hashOf({
    ...omit(task, ["concurrency", "promote", "schedule"]),
    optimizer: optimizerOf(task.optimizer).identity?.(task.optimizer) ?? task.optimizer,
    metric: withoutTimeouts(task.metric),
    student: omit(task.student, ["timeoutSeconds"]),
    ...(task.steps && {
      steps: task.steps.map(({ model, ...step }) => ({
        ...step,
        model: model ? omit(model, ["timeoutSeconds"]) : null,
      })),
    }),
    reflection: task.reflection ? omit(task.reflection, ["timeoutSeconds"]) : null,
    rows: mapValues(rows, (split) => split.map((row) => hashOf(omit(row, ["source"])))),
  }).slice(0, 12);
}

function rejectSmallCap(snapshot: Snapshot): void {
  const { maxCostUsd, maxCalls } = snapshot.task;
  const minimum = minimumCapOf(snapshot);
  const problems: Problem[] = [];
  const addProblem = (setting: "maxCostUsd" | "maxCalls", value: string, minValue: string) =>
    problems.push({
      ...snapshot.places[setting],
      cause: `${setting} is ${value}, too little for one useful pass (one new prompt, its scores and a small test).`,
      fix: `Raise it to at least ${minValue}, or use fewer rows with maxRows.`,
    });
  if (maxCostUsd < minimum.usd)
    addProblem("maxCostUsd", dollars(maxCostUsd), dollars(Math.ceil(minimum.usd * 100) / 100));
  if (maxCalls !== undefined && maxCalls < minimum.calls) addProblem("maxCalls", `${maxCalls}`, `${minimum.calls}`);
  if (problems.length > 0) throw new InputError(problems);
}
