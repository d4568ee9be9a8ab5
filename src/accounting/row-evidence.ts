/** Asks the student about training rows, to learn whether a sentence does harm. */
import { sum, zip } from "es-toolkit";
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
 * Tries the claim that a sentence causes errors. Among the starting prompt's errors, putting it back must break more rows
 * than it fixes. Returns the rows that it breaks, or none if the claim fails.
 */
export async function contradictingRows(
  run: Run,
  errors: readonly Example[],
  prompts: { without: string; with: string },
): Promise<Row[]> {
  const rows = errors.map(({ row }) => row);
  const without = await scoresOn(run, "accounting", prompts.without, rows);
  const restored = await scoresOn(run, "accounting", prompts.with, rows);
  const changes = zip(without, restored).map(([before, after]) => (before && after ? after.score - before.score : 0));
  return sum(changes) < 0 ? rows.filter((_, index) => (changes[index] ?? 0) < 0) : [];
}
