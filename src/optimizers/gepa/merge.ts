/** GEPA's system-aware merge: combines two candidates that descend from one ancestor and improved different steps. */
import { difference, isEqual, range } from "es-toolkit";
import { type Child, memberAt, type Pool } from "./pool.ts";
import type { Rng } from "./rng.ts";

/** A merge is scored on this many validation rows. A task with fewer rows never merges. */
export const MERGE_ROWS = 5;
const ROWS_PER_GROUP = 2;
const MAX_DRAWS = 10;

type Pair = [number, number];

export interface Merge {
  pair: Pair;
  ancestor: number;
  /** For each step, the pool index of the parent that supplies its prompt. */
  donors: number[];
}

function ancestorsOf(pool: Pool, index: number): Set<number> {
  const ancestors = new Set(memberAt(pool, index).parents);
  for (const ancestor of ancestors) for (const parent of memberAt(pool, ancestor).parents) ancestors.add(parent);
  return ancestors;
}

/**
 * The common ancestors that suit a merge. Such an ancestor scores no higher than either parent, and has a step whose
 * prompt exactly one parent has changed.
 */
function usefulAncestors(pool: Pool, [first, second]: Pair): number[] {
  const [ofFirst, ofSecond] = [ancestorsOf(pool, first), ancestorsOf(pool, second)];
  if (ofSecond.has(first)) return [];
  const [a, b] = [memberAt(pool, first), memberAt(pool, second)];
  return [...ofFirst].filter((index) => {
    const { overall, prompts } = memberAt(pool, index);
    const keptByOne = prompts.some((prompt, step) => (prompt === a.prompts[step]) !== (prompt === b.prompts[step]));
    return ofSecond.has(index) && overall <= Math.min(a.overall, b.overall) && keptByOne;
  });
}

function drawPairAndAncestor(pool: Pool, tried: readonly Merge[], rng: Rng): Omit<Merge, "donors"> | undefined {
  for (const _ of range(MAX_DRAWS)) {
    const drawn = rng.sample([...pool.weights.keys()], 2);
    const pair: Pair = [Math.min(...drawn), Math.max(...drawn)];
    const used = tried.filter((merge) => isEqual(merge.pair, pair)).map((merge) => merge.ancestor);
    const ancestors = difference(usefulAncestors(pool, pair), used);
    if (ancestors.length === 0) continue;
    return { pair, ancestor: rng.pick(new Map(ancestors.map((index) => [index, memberAt(pool, index).overall]))) };
  }
  return undefined;
}

/** Each step's prompt comes from the parent that changed it. If both did, it comes from the higher-scoring parent. */
function donorsOf(pool: Pool, { pair, ancestor }: Omit<Merge, "donors">, rng: Rng): number[] {
  const [first, second] = pair;
  const [a, b] = [memberAt(pool, first), memberAt(pool, second)];
  return memberAt(pool, ancestor).prompts.map((prompt, step) => {
    if (b.prompts[step] === prompt) return first;
    if (a.prompts[step] === prompt) return second;
    if (a.overall === b.overall) return rng.pick(new Map(pair.map((index) => [index, 1])));
    return a.overall > b.overall ? first : second;
  });
}

export function findMerge(pool: Pool, tried: readonly Merge[], rng: Rng): Merge | undefined {
  if (pool.weights.size < 2 || pool.members.length < 3 || memberAt(pool, 0).scores.length < MERGE_ROWS)
    return undefined;
  for (const _ of range(MAX_DRAWS)) {
    const family = drawPairAndAncestor(pool, tried, rng);
    if (!family) continue;
    const donors = donorsOf(pool, family, rng);
    if (!tried.some((earlier) => isEqual([earlier.pair, earlier.donors], [family.pair, donors])))
      return { ...family, donors };
  }
  return undefined;
}

export const mergedChildOf = (pool: Pool, { pair, donors }: Merge): Child => ({
  prompts: donors.flatMap((donor, step) => memberAt(pool, donor).prompts[step] ?? []),
  parents: pair,
});

/** Picks the rows to score a merge on: some where each parent is better, some where they tie, then any others. */
export function pickMergeRows(pool: Pool, [first, second]: Pair, rng: Rng): number[] {
  const secondScores = memberAt(pool, second).scores;
  const leads = memberAt(pool, first).scores.map((score, row) => Math.sign(score - (secondScores[row] ?? 0)));
  const all = range(leads.length);
  const rows: number[] = [];
  const draw = (options: number[], max: number) => {
    const size = Math.min(options.length, max, MERGE_ROWS - rows.length);
    if (size > 0) rows.push(...rng.sample(options, size));
  };
  const groups = [1, -1, 0].map((lead) => all.filter((row) => leads[row] === lead));
  for (const group of groups) draw(group, ROWS_PER_GROUP);
  draw(difference(all, rows), MERGE_ROWS);
  return rows;
}
