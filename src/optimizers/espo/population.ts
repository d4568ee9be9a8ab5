/** Chooses the parents of new proposals, and the candidates that survive (ESPO §3.3, "Population management"). */

import { maxBy, sum } from "es-toolkit";
import { numericScoreOf } from "../../metrics/set-score.ts";
import { rankCandidates, type ScoredCandidate, STARTING_CANDIDATE_ID } from "../../run/candidate.ts";
import { type Operator, STRATEGIES } from "./prompts/strategies.ts";
import { type EspoSettings, STRATEGY_NAMES } from "./settings.ts";

/** One request for a new prompt. */
export interface ProposalJob {
  round: number;
  /** The job's index within its round. The field name is stored. */
  slot: number;
  operator: Operator;
  /** An index into the strategy's `instructions`. */
  variant: number;
  parents: string[];
  /**
   * The step of a program to rewrite. Set only in round 0. Later, a cross-pollination picks a step on which its parents
   * differ, and a refinement diagnoses its parent's errors to pick one.
   */
  step?: string;
}

export interface Population {
  /** Candidate ids, best first. Empty if the budget ran out before the starting prompt was scored. */
  ranked: string[];
  /** The next round's jobs. Empty when there is no next round. */
  next: ProposalJob[];
}

const numberJobs = (round: number, jobs: Omit<ProposalJob, "round" | "slot">[]): ProposalJob[] =>
  jobs.map((job, index) => ({ ...job, round, slot: index }));

/** The jobs of round 0: one for each instruction of each chosen strategy. */
export function firstRoundJobs({ strategies }: EspoSettings, hasErrors: boolean): ProposalJob[] {
  const chosen = STRATEGY_NAMES.filter((name, index) =>
    typeof strategies === "number" ? index < strategies : strategies.includes(name),
  );
  const jobs = chosen
    .filter((operator) => hasErrors || !STRATEGIES[operator].needsErrors)
    .flatMap((operator) =>
      STRATEGIES[operator].instructions.map((_, variant) => ({ operator, variant, parents: [STARTING_CANDIDATE_ID] })),
    );
  return numberJobs(0, jobs);
}

/** Keeps the starting prompt and the best `size - 1` other candidates, best first. */
export function prune(pool: readonly ScoredCandidate[], size: number): ScoredCandidate[] {
  const ranked = rankCandidates(pool);
  const challengers = ranked.filter((candidate) => candidate.id !== STARTING_CANDIDATE_ID).slice(0, size - 1);
  return ranked.filter((candidate) => candidate.id === STARTING_CANDIDATE_ID || challengers.includes(candidate));
}

/**
 * Plans a round's jobs, from candidates ranked best first. One crosses the leader with the runner-up. One crosses it
 * with the remaining candidate that gains most on the rows where the leader does worse. One refines the leader.
 */
export function childJobs(round: number, [leader, runnerUp, ...rest]: readonly ScoredCandidate[]): ProposalJob[] {
  if (!leader) return [];
  const advantageOf = (other: ScoredCandidate) =>
    sum(other.scores.map((score, row) => Math.max(0, numericScoreOf(score) - numericScoreOf(leader.scores[row] ?? 0))));
  const partners = [runnerUp, maxBy(rest, advantageOf)].filter((partner) => partner !== undefined);
  return numberJobs(round, [
    ...partners.map((partner) => ({
      operator: "cross-pollination" as const,
      variant: 0,
      parents: [leader.id, partner.id],
    })),
    { operator: "refinement", variant: 0, parents: [leader.id] },
  ]);
}
