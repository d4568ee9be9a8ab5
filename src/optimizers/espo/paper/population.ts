/** Chooses the parents of new proposals, and the candidates that survive (ESPO §3.3, "Population management"). */

import { maxBy, sum } from "es-toolkit";
import { numericScoreOf } from "../../../metrics/set-score.ts";
import { type ScoredCandidate, STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import { numberJobs, type ProposalJob } from "../jobs.ts";
import { STRATEGIES } from "../prompts/strategies.ts";
import { chosenStrategies, type EspoSettings } from "../settings.ts";

/** The jobs of round 0: one for each instruction of each chosen strategy. */
export function firstRoundJobs(settings: EspoSettings, hasErrors: boolean): ProposalJob[] {
  const jobs = chosenStrategies(settings)
    .filter((operator) => hasErrors || !STRATEGIES[operator].needsErrors)
    .flatMap((operator) =>
      STRATEGIES[operator].instructions.map((_, variant) => ({ operator, variant, parents: [STARTING_CANDIDATE_ID] })),
    );
  return numberJobs(0, jobs);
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
