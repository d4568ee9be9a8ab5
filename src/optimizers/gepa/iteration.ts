/** One iteration of GEPA's Algorithm 1. The caller scores an accepted child and adds it to the pool. */

import { findMerge, type Merge, mergedChildOf, pickMergeRows } from "./merge.ts";
import { minibatchOf } from "./minibatch.ts";
import { type Child, memberAt, type Pool, sumScores } from "./pool.ts";
import type { Rng } from "./rng.ts";

/**
 * The search stops after this many reflections in a row give no usable proposal. The budget alone would allow hundreds,
 * because it counts only rows scored, and not the two reflection calls that each can cost.
 */
export const MAX_UNUSABLE_IN_A_ROW = 10;

export interface GepaRules {
  metricCalls: number;
  minibatch: number;
  merges: number;
  trainRows: number;
}

/** The model calls and the randomness that an iteration needs. */
export interface GepaAdapter {
  rng: Rng;
  score(prompts: readonly string[], split: "train" | "validation", rows: readonly number[]): Promise<number[]>;
  /** Proposes a new prompt for one step, from the training rows just scored. Returns undefined if none is usable. */
  reflect(prompts: readonly string[], step: number): Promise<string | undefined>;
}

/** These values are stored. "perfect": the minibatch had no error. "fruitless": there was no usable proposal. */
export type IterationOutcome = "perfect" | "fruitless" | "rejected" | "accepted" | "mergeRejected" | "mergeAccepted";

/** Everything that the search carries from one iteration to the next, except the pool. It is stored. */
export interface GepaProgress {
  iterations: number;
  /** Rows scored so far (GEPA's "metric calls"). An accepted child's validation rows are counted in advance. */
  metricCalls: number;
  outcomes: Record<IterationOutcome, number>;
  /** For each pool member, and for `child`, the index of the step to reflect on next. */
  nextSteps: number[];
  mergesDue: number;
  mergesTried: Merge[];
  /** How many reflections in a row gave no usable proposal. */
  fruitlessInARow: number;
  /** The child that the last iteration accepted, if any. */
  child?: Child;
}

export const initialProgress = (validationRows: number): GepaProgress => ({
  iterations: 0,
  metricCalls: validationRows,
  outcomes: { perfect: 0, fruitless: 0, rejected: 0, accepted: 0, mergeRejected: 0, mergeAccepted: 0 },
  nextSteps: [0],
  mergesDue: 0,
  mergesTried: [],
  fruitlessInARow: 0,
});

export const isSearchOver = (progress: GepaProgress, rules: GepaRules): boolean =>
  progress.metricCalls >= rules.metricCalls || progress.fruitlessInARow >= MAX_UNUSABLE_IN_A_ROW;

type IterationResult = Partial<GepaProgress> & { outcome: IterationOutcome };

async function mutate(
  progress: GepaProgress,
  pool: Pool,
  rules: GepaRules,
  adapter: GepaAdapter,
): Promise<IterationResult> {
  const parent = adapter.rng.pick(pool.weights);
  const { prompts } = memberAt(pool, parent);
  const rows = minibatchOf(progress.iterations, rules.trainRows, rules.minibatch, adapter.rng);
  const before = sumScores(await adapter.score(prompts, "train", rows));
  if (before >= rows.length) return { outcome: "perfect" };

  const step = progress.nextSteps[parent] ?? 0;
  const nextSteps = progress.nextSteps.with(parent, (step + 1) % prompts.length);
  const prompt = await adapter.reflect(prompts, step);
  if (prompt === undefined) return { outcome: "fruitless", nextSteps, fruitlessInARow: progress.fruitlessInARow + 1 };

  const child = { prompts: prompts.with(step, prompt), parents: [parent] };
  const after = sumScores(await adapter.score(child.prompts, "train", rows));
  if (after <= before) return { outcome: "rejected", nextSteps, fruitlessInARow: 0 };
  const mergesDue = progress.mergesDue + Number(progress.outcomes.mergeAccepted < rules.merges);
  return { outcome: "accepted", nextSteps, fruitlessInARow: 0, mergesDue, child };
}

/** A merge is tried only right after an accepted mutation. Scoring it uses up the iteration, even if it is rejected. */
async function tryMerge(
  progress: GepaProgress,
  pool: Pool,
  adapter: GepaAdapter,
): Promise<IterationResult | undefined> {
  if (progress.mergesDue === 0 || progress.child?.parents.length !== 1) return undefined;
  const merge = findMerge(pool, progress.mergesTried, adapter.rng);
  if (!merge) return undefined;

  const mergesTried = [...progress.mergesTried, merge];
  const child = mergedChildOf(pool, merge);
  const rows = pickMergeRows(pool, merge.pair, adapter.rng);
  const before = merge.pair.map((parent) => sumScores(rows.flatMap((row) => memberAt(pool, parent).scores[row] ?? [])));
  const after = sumScores(await adapter.score(child.prompts, "validation", rows));
  if (after < Math.max(...before)) return { outcome: "mergeRejected", mergesTried };
  return { outcome: "mergeAccepted", mergesTried, mergesDue: progress.mergesDue - 1, child };
}

export async function iterate(
  progress: GepaProgress,
  pool: Pool,
  rules: GepaRules,
  adapter: GepaAdapter,
): Promise<GepaProgress> {
  let { metricCalls } = progress;
  const countingAdapter: GepaAdapter = {
    ...adapter,
    score(prompts, split, rows) {
      metricCalls += rows.length;
      return adapter.score(prompts, split, rows);
    },
  };
  const result =
    (await tryMerge(progress, pool, countingAdapter)) ?? (await mutate(progress, pool, rules, countingAdapter));
  const { outcome, child, nextSteps = progress.nextSteps, ...changes } = result;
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
