import { omit } from "es-toolkit";
import { hashOf } from "../base/hash.ts";
import { withoutTimeouts } from "../metrics/metrics.ts";
import type { Run } from "../run/run.ts";
import { type Looks, nextLook, settleLook, takeLook } from "../statistics/alpha-spending.ts";
import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { definitionOf } from "../versions/versions.ts";
import type { RowScore } from "./scores.ts";

const looksKey = (name: string) => taskKey(name, "looks");

export async function peekLook(records: Records | undefined, name: string, testRows: number): Promise<number> {
  return nextLook((await records?.get<Looks>(looksKey(name)))?.value, testRows);
}

async function comparisonOf(run: Run, prompts: string[], rows: number): Promise<string> {
  const { task } = run;
  const tested = (await run.rows("test", 0, rows)).map((row) => hashOf(omit(row, ["source"]))).sort();
  const scoring = [withoutTimeouts(task.metric), task.extract, task.replySchema, task.optimizer.samples];
  return hashOf([prompts.map((prompt) => definitionOf(task, prompt)), scoring, tested]);
}

async function changeLooks({ ports, task }: Run, take: (looks: Looks | undefined) => { looks: Looks; look: number }) {
  return take(await updateRecord<Looks>(ports.records, looksKey(task.name), (looks) => take(looks).looks)).look;
}

/** Taken before the test rows are scored, so that stopping a run that goes badly does not give the look back. */
export async function claimLook(run: Run, prompts: string[], rows: number): Promise<number> {
  const comparison = await comparisonOf(run, prompts, rows);
  return changeLooks(run, (looks) => takeLook(looks, comparison, run.snapshot.rows.test));
}

/** The look that the verdict gets. `pairs` holds each tested row's two scores. */
export async function confirmLook(run: Run, prompts: string[], rows: number, pairs: RowScore[][]): Promise<number> {
  const comparison = await comparisonOf(run, prompts, rows);
  // Sorted, since each seed has its own order of rows.
  const outcome = hashOf(pairs.map((pair) => JSON.stringify(pair.map(({ score, labels }) => [score, labels]))).sort());
  return changeLooks(run, (looks) => settleLook(looks, comparison, outcome, run.snapshot.rows.test));
}
