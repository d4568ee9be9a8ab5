/** Shared by the three optimizers from DSPy (few-shot, copro, mipro): recording candidates, rounds and the winner. */
import { type Candidate, type Generation, rankCandidates, STARTING_CANDIDATE_ID } from "../run/candidate.ts";
import type { EvaluationPlan } from "../run/evaluation-plan.ts";
import type { Run } from "../run/run.ts";
import { readCandidates, readScoredCandidates } from "../scoring/candidates.ts";
import { hasDemos } from "./text.ts";

export interface Round {
  generation: Generation;
  /** The evaluation that scores this round. "wave" is its stored name. */
  wave: EvaluationPlan;
}

export const WINNER_HOLDS_ROWS_NOTE =
  "The winner holds training rows word for word, as examples. Whoever can read the prompt, or get the model to repeat it, can read those rows.";

/** Gives each prompt a candidate id. A prompt that the run already has keeps its id, and is not scored again. */
export function assignCandidateIds(known: readonly Candidate[], entries: readonly Omit<Candidate, "id">[]) {
  const candidates: Candidate[] = [];
  const ids = entries.map((entry) => {
    const duplicate = [...known, ...candidates].find(({ prompt }) => prompt === entry.prompt);
    if (duplicate) return duplicate.id;
    const id = `c${known.length + candidates.length}`;
    candidates.push({ id, ...entry });
    return id;
  });
  return { ids, candidates };
}

/**
 * Records a round's candidates and evaluation. The caller must build both from a recorded fact, so that the two records
 * agree even if the handler runs twice.
 */
export async function recordRound(run: Run, round: number, { generation, wave: evaluation }: Round): Promise<void> {
  await run.record(`generation#${round}`, generation);
  await run.record(`wave#${round}`, evaluation);
}

/** The candidates that have a score for every row that the search uses, the best first. */
export async function readRanked(run: Run): Promise<Candidate[]> {
  const ids = (await readCandidates(run)).map(({ id }) => id);
  return rankCandidates(await readScoredCandidates(run, ids, run.search.rows));
}

export async function recordSelection(run: Run, winner: Candidate | undefined, notes: string[] = []): Promise<void> {
  const holdsRows = hasDemos(winner?.prompt ?? run.task.prompt);
  await run.record("selection", {
    winner: winner?.id ?? STARTING_CANDIDATE_ID,
    wins: {},
    notes: holdsRows ? [WINNER_HOLDS_ROWS_NOTE, ...notes] : notes,
  });
}

export const NO_DEMOS_NOTE =
  "No training row could be made an example: the student got no row right that fits within demoTokens and maxLength, and no row's answer could be used as a reply.";
