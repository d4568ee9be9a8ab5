/** GEPA's Algorithm 1, an iteration at a time. Whoever calls it scores an accepted child and adds it to the pool. */

import { childOf, findMerge, type Merge, mergeRows } from "./merge.ts";
import { minibatchOf } from "./minibatch.ts";
import { type Child, memberAt, type Pool, totalOf } from "./pool.ts";
import type { Rng } from "./rng.ts";

/** A refusal uses little of the budget and two reflection calls, so a model that is always refused would be paid hundreds of times. */
export const MAX_FRUITLESS_IN_A_ROW = 10;

export interface Rules {
  metricCalls: number;
  minibatch: number;
  merges: number;
  trainRows: number;
}

/** What an iteration needs from outside. */
export interface GepaAdapter {
  rng: Rng;
  score(prompts: readonly string[], split: "train" | "validation", rows: readonly number[]): Promise<number[]>;
  /** A new prompt for one step, from how `prompts` did on the training rows just scored. There may be none. */
  reflect(prompts: readonly string[], step: number): Promise<string | undefined>;
}

export type IterationOutcome = "perfect" | "fruitless" | "rejected" | "accepted" | "mergeRejected" | "mergeAccepted";

/** All that the search carries from one iteration to the next, but for the pool. */
export interface GepaProgress {
  iterations: number;
  /** They include the child's validation rows. */
  metricCalls: number;
  outcomes: Record<IterationOutcome, number>;
  /** For each member and the child, the step to reflect on next. */
  nextSteps: number[];
  mergesDue: number;
  mergesTried: Merge[];
  fruitlessInARow: number;
  /** What the last iteration accepted. */
  child?: Child;
}

export const firstProgress = (validationRows: number): GepaProgress => ({
  iterations: 0,
  metricCalls: validationRows,
  outcomes: { perfect: 0, fruitless: 0, rejected: 0, accepted: 0, mergeRejected: 0, mergeAccepted: 0 },
  nextSteps: [0],
  mergesDue: 0,
  mergesTried: [],
  fruitlessInARow: 0,
});

export const isOver = (progress: GepaProgress, rules: Rules): boolean =>
  progress.metricCalls >= rules.metricCalls || progress.fruitlessInARow >= MAX_FRUITLESS_IN_A_ROW;

type Turn = Partial<GepaProgress> & { outcome: IterationOutcome };

async function mutate(progress: GepaProgress, pool: Pool, rules: Rules, world: GepaAdapter): Promise<Turn> {
  const parent = world.rng.pick(pool.weights);
  const { prompts } = memberAt(pool, parent);
  const rows = minibatchOf(progress.iterations, rules.trainRows, rules.minibatch, world.rng);
  const before = totalOf(await world.score(prompts, "train", rows));
  if (before >= rows.length) return { outcome: "perfect" };

  const step = progress.nextSteps[parent] ?? 0;
  const nextSteps = progress.nextSteps.with(parent, (step + 1) % prompts.length);
  const prompt = await world.reflect(prompts, step);
  if (prompt === undefined) return { outcome: "fruitless", nextSteps, fruitlessInARow: progress.fruitlessInARow + 1 };

  const child = { prompts: prompts.with(step, prompt), parents: [parent] };
  const after = totalOf(await world.score(child.prompts, "train", rows));
  if (after <= before) return { outcome: "rejected", nextSteps, fruitlessInARow: 0 };
  const mergesDue = progress.mergesDue + Number(progress.outcomes.mergeAccepted < rules.merges);
  return { outcome: "accepted", nextSteps, fruitlessInARow: 0, mergesDue, child };
}

/** Only straight after an accepted mutation. A merge that is tested takes the iteration, accepted or not. */
async function tryMerge(progress: GepaProgress, pool: Pool, world: GepaAdapter): Promise<Turn | undefined> {
  if (progress.mergesDue === 0 || progress.child?.parents.length !== 1) return undefined;
  const merge = findMerge(pool, progress.mergesTried, world.rng);
  if (!merge) return undefined;

  const mergesTried = [...progress.mergesTried, merge];
  const child = childOf(pool, merge);
  const rows = mergeRows(pool, merge.pair, world.rng);
  const before = merge.pair.map((parent) => totalOf(rows.flatMap((row) => memberAt(pool, parent).scores[row] ?? [])));
  const after = totalOf(await world.score(child.prompts, "validation", rows));
  if (after < Math.max(...before)) return { outcome: "mergeRejected", mergesTried };
  return { outcome: "mergeAccepted", mergesTried, mergesDue: progress.mergesDue - 1, child };
}

export async function iterate(
  progress: GepaProgress,
  pool: Pool,
  rules: Rules,
  outside: GepaAdapter,
): Promise<GepaProgress> {
  let { metricCalls } = progress;
  const world: GepaAdapter = {
    ...outside,
    score(prompts, split, rows) {
      metricCalls += rows.length;
      return outside.score(prompts, split, rows);
    },
  };
  const turn = (await tryMerge(progress, pool, world)) ?? (await mutate(progress, pool, rules, world));
  const { outcome, child, nextSteps = progress.nextSteps, ...changes } = turn;
  return {
    ...progress,
    ...changes,
    iterations: progress.iterations + 1,
    metricCalls: metricCalls + (child ? memberAt(pool, 0).scores.length : 0),
    outcomes: { ...progress.outcomes, [outcome]: progress.outcomes[outcome] + 1 },
    nextSteps: child ? [...nextSteps, Math.max(...child.parents.map((parent) => nextSteps[parent] ?? 0))] : nextSteps,
    child,
  };
}
