import { compact, takeWhile } from "es-toolkit";
import { scoreOfRows } from "../metrics/set-score.ts";
import type { Run } from "../run/run.ts";
import { type RowScore, readScores } from "./scores.ts";

/**
 * Returns a candidate's score on the validation rows that come before its first unscored row. The score is null if
 * there are fewer of them than `run.search.rows`, the number that candidates are compared on.
 */
export async function readValidation(
  run: Run,
  id: string,
): Promise<{ validationScore: number | null; validationRows: number }> {
  const allScores = await readScores(run, "validation", id);
  const scores = takeWhile(allScores, (score) => score !== undefined) as RowScore[];
  // Count all scored rows here, because a minibatch's rows are not consecutive.
  if (scores.length < run.search.rows) return { validationScore: null, validationRows: compact(allScores).length };
  return { validationScore: scoreOfRows(scores), validationRows: scores.length };
}
