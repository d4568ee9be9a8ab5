/** Who is proposed from whom, and who stays (ESPO §3.3, "Population management"). */

import { maxBy, sortBy, sum } from "es-toolkit";
import { type RowMark, scoreIn, scoreOfRows } from "../../metrics/set-score.ts";
import { lengthOf, type Refusal } from "../../reflection/screening.ts";
import { type Operator, STRATEGIES } from "./prompts/strategies.ts";
import { type EspoSettings, STRATEGY_NAMES } from "./settings.ts";

export const BASELINE = "c0";

export interface Candidate {
  id: string;
  /** Every step's prompt, in the form of task/program.ts. */
  prompt: string;
  /** `starting-prompt`, or how its optimizer made it. */
  origin: string;
  parents: string[];
  /** 0 for the starting prompt and the first proposals. */
  round: number;
}

export const baselineOf = (prompt: string): Candidate => ({
  id: BASELINE,
  prompt,
  origin: "starting-prompt",
  parents: [],
  round: 0,
});

/** One request for a new prompt. */
export interface Job {
  round: number;
  slot: number;
  operator: Operator;
  /** Which of the strategy's instructions. */
  variant: number;
  parents: string[];
  /** In a program, the step that a first proposal changes. A later job's step follows from its parents. */
  step?: string;
}

export interface RefusedProposal extends Refusal {
  round: number;
  operator: string;
  attempt: number;
  /** In a program, one step's prompt. */
  prompt?: string;
  step?: string;
}

/** What a job gave: a prompt that passed the screen, if any, and the tries that did not. */
export interface Draft {
  prompt?: string;
  refused: RefusedProposal[];
}

export interface Generation {
  candidates: Candidate[];
  refused: RefusedProposal[];
}

export interface Population {
  /** The best first. Empty when the budget ran out before the starting prompt was scored. */
  ranked: string[];
  /** The next round's jobs. With none, the search is over. */
  next: Job[];
}

export interface Scored extends Candidate {
  scores: RowMark[];
}

const numbered = (round: number, jobs: Omit<Job, "round" | "slot">[]): Job[] =>
  jobs.map((job, slot) => ({ ...job, round, slot }));

export function seedJobs({ strategies }: EspoSettings, hasErrors: boolean): Job[] {
  const chosen = STRATEGY_NAMES.filter((name, place) =>
    typeof strategies === "number" ? place < strategies : strategies.includes(name),
  );
  const jobs = chosen
    .filter((operator) => hasErrors || !STRATEGIES[operator].needsErrors)
    .flatMap((operator) =>
      STRATEGIES[operator].instructions.map((_, variant) => ({ operator, variant, parents: [BASELINE] })),
    );
  return numbered(0, jobs);
}

/** By score, then the shorter, then the older. */
export function rank(pool: readonly Scored[]): Scored[] {
  return sortBy(pool, [
    // Rounded, so that equal scores tie whatever the order of their sum.
    (candidate) => -Math.round(scoreOfRows(candidate.scores) * 1e9),
    (candidate) => lengthOf(candidate.prompt),
    (candidate) => Number(candidate.id.slice(1)),
  ]);
}

/** The starting prompt is never pruned. */
export function prune(pool: readonly Scored[], size: number): Scored[] {
  const ranked = rank(pool);
  const challengers = ranked.filter((candidate) => candidate.id !== BASELINE).slice(0, size - 1);
  return ranked.filter((candidate) => candidate.id === BASELINE || challengers.includes(candidate));
}

/** The leader is crossed with the runner-up and with whoever wins most where it loses, and is refined. */
export function childJobs(round: number, [leader, runnerUp, ...rest]: readonly Scored[]): Job[] {
  if (!leader) return [];
  const edge = (other: Scored) =>
    sum(other.scores.map((score, row) => Math.max(0, scoreIn(score) - scoreIn(leader.scores[row] ?? 0))));
  const partners = [runnerUp, maxBy(rest, edge)].filter((partner) => partner !== undefined);
  return numbered(round, [
    ...partners.map((partner) => ({
      operator: "cross-pollination" as const,
      variant: 0,
      parents: [leader.id, partner.id],
    })),
    { operator: "refinement", variant: 0, parents: [leader.id] },
  ]);
}
