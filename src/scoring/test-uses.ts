/** Counts a task's looks: the times that its test rows were used for a verdict. See statistics/alpha-spending.ts. */

import { omit } from "es-toolkit";
import { hashOf } from "../base/hash.ts";
import { withoutTimeouts } from "../metrics/metrics.ts";
import type { Run } from "../run/run.ts";
import { type Looks, nextLook, recordLookOutcome, takeLook } from "../statistics/alpha-spending.ts";
import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { definitionOf } from "../versions/versions.ts";
import type { RowScore } from "./scores.ts";

const looksKey = (name: string) => taskKey(name, "looks");

/** Returns the number that the next look would have, without recording it. */
export async function peekLook(records: Records | undefined, name: string, testRows: number): Promise<number> {
  return nextLook((await records?.get<Looks>(looksKey(name)))?.value, testRows);
}

async function comparisonHash(run: Run, prompts: string[], rows: number): Promise<string> {
  const { task } = run;
  const rowHashes = (await run.rows("test", 0, rows)).map((row) => hashOf(omit(row, ["source"]))).sort();
  const scoring = [withoutTimeouts(task.metric), task.extract, task.replySchema, task.optimizer.samples];
  return hashOf([prompts.map((prompt) => definitionOf(task, prompt)), scoring, rowHashes]);
}

async function changeLooks({ ports, task }: Run, update: (looks: Looks | undefined) => { looks: Looks; look: number }) {
  return update(await updateRecord<Looks>(ports.records, looksKey(task.name), (looks) => update(looks).looks)).look;
}

/** Records a look before the test rows are scored, so that the look counts even if the user stops the run. */
export async function claimLook(run: Run, prompts: string[], rows: number): Promise<number> {
  const comparison = await comparisonHash(run, prompts, rows);
  return changeLooks(run, (looks) => takeLook(looks, comparison, run.snapshot.rows.test));
}

/** Returns the number of the look that the verdict uses. `pairs` holds each tested row's two scores. */
export async function confirmLook(run: Run, prompts: string[], rows: number, pairs: RowScore[][]): Promise<number> {
  const comparison = await comparisonHash(run, prompts, rows);
  // Sort, so that the hash does not depend on the order of the rows, which differs by seed.
  const outcome = hashOf(pairs.map((pair) => JSON.stringify(pair.map(({ score, labels }) => [score, labels]))).sort());
  return changeLooks(run, (looks) => recordLookOutcome(looks, comparison, outcome, run.snapshot.rows.test));
}
