import { compact, takeWhile } from "es-toolkit";
import { scoreOfRows } from "../metrics/set-score.ts";
import type { Run } from "../run/run.ts";
import { type RowScore, readScores } from "./scores.ts";

/** A candidate's score on as many of the first validation rows as it has scores for. Nothing if it lacks the first slice. */
export async function readValidation(
  run: Run,
  id: string,
): Promise<{ validationScore: number | null; validationRows: number }> {
  const all = await readScores(run, "validation", id);
  const scores = takeWhile(all, (score) => score !== undefined) as RowScore[];
  // A minibatch's rows lie scattered.
  if (scores.length < run.search.rows) return { validationScore: null, validationRows: compact(all).length };
  return { validationScore: scoreOfRows(scores), validationRows: scores.length };
}
