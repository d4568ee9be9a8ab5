/** Asks the student about training rows, to learn whether a sentence does harm. */
import type { Purpose } from "../budget/caps.ts";
import { withCaller } from "../calls/caller.ts";
import { isErrorScore } from "../metrics/grade.ts";
import type { Row } from "../metrics/row.ts";
import { examplesOf } from "../reflection/examples.ts";
import type { Example } from "../reflection/prompts/evidence.ts";
import type { Run } from "../run/run.ts";
import { scoreRows, studentCallsFor } from "../scoring/score-rows.ts";

export const MAX_EVIDENCE_ROWS = 70;
const MAX_ERRORS = 20;
const MAX_ROWS_PER_CLAIM = 5;
/** One row alone may be mislabelled. */
const MIN_ROWS_PER_CLAIM = 2;

/** A row has no score if the cap stopped the scoring before it. */
async function scoresOn(run: Run, purpose: Purpose, prompt: string, rows: readonly Row[]) {
  const { concurrency } = run.task;
  const pairs = rows.map((row) => ({ prompt, row, isProposal: prompt !== run.task.prompt }));
  const options = { purpose, concurrency, expectedCalls: studentCallsFor(run.task, pairs.length) };
  const { scores, fault } = await withCaller(run, options, (callModel) =>
    scoreRows(run, pairs, { callModel, concurrency, silent: true }),
  );
  if (fault !== undefined) throw fault;
  return scores;
}

/** The starting prompt's first errors. They cost nothing if the search has scored it on the training rows. */
export async function startingErrors(run: Run): Promise<Example[]> {
  const rows = await run.rows("train", 0, Math.min(MAX_EVIDENCE_ROWS, run.snapshot.rows.train));
  const scores = await scoresOn(run, "search", run.task.prompt, rows);
  const errors = rows.flatMap((row, index) => {
    const score = scores[index];
    return score && isErrorScore(run.task.metric, score.score) ? [{ index, row, score }] : [];
  });
  return examplesOf(run, errors.slice(0, MAX_ERRORS));
}

/**
 * Tries the claim that a sentence caused these errors: the prompt without it must get them right, and putting it back
 * must break one again. Returns the rows that bear the claim out, or none if it fails.
 */
export async function contradictingRows(
  run: Run,
  errors: readonly Example[],
  prompts: { without: string; with: string },
): Promise<Row[]> {
  const rowsThat = async (fail: boolean, prompt: string, rows: Row[]) => {
    const scores = await scoresOn(run, "accounting", prompt, rows);
    return rows.filter((_, index) => scores[index] && isErrorScore(run.task.metric, scores[index].score) === fail);
  };
  const cited = errors.slice(0, MAX_ROWS_PER_CLAIM).map(({ row }) => row);
  const fixed = cited.length < MIN_ROWS_PER_CLAIM ? [] : await rowsThat(false, prompts.without, cited);
  return fixed.length >= MIN_ROWS_PER_CLAIM && (await rowsThat(true, prompts.with, fixed)).length > 0 ? fixed : [];
}
