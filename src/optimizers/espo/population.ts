/** Who is proposed from whom, and who stays (ESPO §3.3, "Population management"). */

import { maxBy, sum } from "es-toolkit";
import { scoreIn } from "../../metrics/set-score.ts";
import type { Scored } from "../../run/candidate.ts";
import { BASELINE, rank } from "../../run/candidate.ts";
import { type Operator, STRATEGIES } from "./prompts/strategies.ts";
import { type EspoSettings, STRATEGY_NAMES } from "./settings.ts";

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

export interface Population {
  /** The best first. Empty when the budget ran out before the starting prompt was scored. */
  ranked: string[];
  /** The next round's jobs. With none, the search is over. */
  next: Job[];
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
