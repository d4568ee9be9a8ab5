import { compact, takeWhile } from "es-toolkit";
import { scoreOfRows } from "../../metrics/set-score.ts";
import type { CandidateResult } from "../../results/result.ts";
import type { Run } from "../../run/run.ts";
import { type RowScore, readScores } from "../../scoring/scores.ts";
import { searchRowsFor } from "../index.ts";
import type { Heat } from "./racing.ts";

export const searchRowsOf = ({ task, snapshot }: Run): number =>
  searchRowsFor(task.optimizer, snapshot.rows.validation);

/** The heats so far. The first is the population that the last round left. */
export async function readHeats(run: Run, round: number): Promise<Heat[]> {
  const heats = [{ candidates: (await run.need(`population#${round}`)).ranked, rows: searchRowsOf(run) }];
  for (;;) {
    const heat = await run.find(`heat#${heats.length}`);
    if (!heat) return heats;
    heats.push(heat);
  }
}

/** A candidate's score on as many of the first validation rows as it has scores for. Nothing if it lacks the first slice. */
export async function readValidation(
  run: Run,
  id: string,
): Promise<Pick<CandidateResult, "validationScore" | "validationRows">> {
  const all = await readScores(run, "validation", id);
  const scores = takeWhile(all, (score) => score !== undefined) as RowScore[];
  // A minibatch's rows lie scattered.
  if (scores.length < searchRowsOf(run)) return { validationScore: null, validationRows: compact(all).length };
  return { validationScore: scoreOfRows(scores), validationRows: scores.length };
}
