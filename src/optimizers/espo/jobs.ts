import { STARTING_CANDIDATE_ID } from "../../run/candidate.ts";
import type { Operator } from "./prompts/strategies.ts";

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
   * The step of a program to rewrite. If it is absent, a cross-pollination picks a step on which its parents differ,
   * and a refinement diagnoses its parent's errors to pick one.
   */
  step?: string;
}

export type UnnumberedJob = Omit<ProposalJob, "round" | "slot">;

export const numberJobs = (round: number, jobs: readonly UnnumberedJob[]): ProposalJob[] =>
  jobs.map((job, index) => ({ ...job, round, slot: index }));

/** Starts a progress message with the round, as in "Round 2: scoring". */
export const inRound = (round: number, activity: string): string =>
  round > 0 ? `Round ${round}: ${activity}` : activity.charAt(0).toUpperCase() + activity.slice(1);

export interface Population {
  /** Candidate ids, best first. Empty if the budget ran out before the starting prompt was scored. */
  ranked: string[];
  /** The next round's jobs. Empty when there is no next round. */
  next: ProposalJob[];
}

/** Keeps the starting prompt and the first `size - 1` other candidates, in order. */
export function prune<T extends { id: string }>(ranked: readonly T[], size: number): T[] {
  const challengers = ranked.filter(({ id }) => id !== STARTING_CANDIDATE_ID).slice(0, size - 1);
  return ranked.filter((candidate) => candidate.id === STARTING_CANDIDATE_ID || challengers.includes(candidate));
}
