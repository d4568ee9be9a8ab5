/** GEPA's system-aware merge: two lines of descent that improved different steps are joined, step by step. */
import { difference, isEqual, range } from "es-toolkit";
import { type Child, memberAt, type Pool } from "./pool.ts";
import type { Rng } from "./rng.ts";

/** A merge is tried on this many validation rows, so with fewer there is none. */
export const MERGE_ROWS = 5;
const ROWS_OF_A_KIND = 2;
const MAX_DRAWS = 10;

type Pair = [number, number];

export interface Merge {
  pair: Pair;
  ancestor: number;
  /** Which of the pair gives each step's prompt. */
  donors: number[];
}

function ancestorsOf(pool: Pool, place: number): Set<number> {
  const ancestors = new Set(memberAt(pool, place).parents);
  for (const ancestor of ancestors) for (const parent of memberAt(pool, ancestor).parents) ancestors.add(parent);
  return ancestors;
}

/** The shared ancestors that score no higher than either of the pair, and whose prompt for some step just one has kept. */
function usefulAncestors(pool: Pool, [first, second]: Pair): number[] {
  const [ofFirst, ofSecond] = [ancestorsOf(pool, first), ancestorsOf(pool, second)];
  if (ofSecond.has(first)) return [];
  const [a, b] = [memberAt(pool, first), memberAt(pool, second)];
  return [...ofFirst].filter((place) => {
    const { overall, prompts } = memberAt(pool, place);
    const keptByOne = prompts.some((prompt, step) => (prompt === a.prompts[step]) !== (prompt === b.prompts[step]));
    return ofSecond.has(place) && overall <= Math.min(a.overall, b.overall) && keptByOne;
  });
}

function drawFamily(pool: Pool, tried: readonly Merge[], chance: Rng): Omit<Merge, "donors"> | undefined {
  for (const _ of range(MAX_DRAWS)) {
    const drawn = chance.sample([...pool.weights.keys()], 2);
    const pair: Pair = [Math.min(...drawn), Math.max(...drawn)];
    const used = tried.filter((merge) => isEqual(merge.pair, pair)).map((merge) => merge.ancestor);
    const ancestors = difference(usefulAncestors(pool, pair), used);
    if (ancestors.length === 0) continue;
    return { pair, ancestor: chance.pick(new Map(ancestors.map((place) => [place, memberAt(pool, place).overall]))) };
  }
  return undefined;
}

/** The side that changed a step gives it. Where both did, the better side does. */
function donorsOf(pool: Pool, { pair, ancestor }: Omit<Merge, "donors">, chance: Rng): number[] {
  const [first, second] = pair;
  const [a, b] = [memberAt(pool, first), memberAt(pool, second)];
  return memberAt(pool, ancestor).prompts.map((prompt, step) => {
    if (b.prompts[step] === prompt) return first;
    if (a.prompts[step] === prompt) return second;
    if (a.overall === b.overall) return chance.pick(new Map(pair.map((place) => [place, 1])));
    return a.overall > b.overall ? first : second;
  });
}

export function findMerge(pool: Pool, tried: readonly Merge[], chance: Rng): Merge | undefined {
  if (pool.weights.size < 2 || pool.members.length < 3 || memberAt(pool, 0).scores.length < MERGE_ROWS)
    return undefined;
  for (const _ of range(MAX_DRAWS)) {
    const family = drawFamily(pool, tried, chance);
    if (!family) continue;
    const donors = donorsOf(pool, family, chance);
    if (!tried.some((old) => isEqual([old.pair, old.donors], [family.pair, donors]))) return { ...family, donors };
  }
  return undefined;
}

export const childOf = (pool: Pool, { pair, donors }: Merge): Child => ({
  prompts: donors.flatMap((donor, step) => memberAt(pool, donor).prompts[step] ?? []),
  parents: pair,
});

/** Rows where the first leads, where the second leads and where they tie, and then any. */
export function mergeRows(pool: Pool, [first, second]: Pair, chance: Rng): number[] {
  const others = memberAt(pool, second).scores;
  const leads = memberAt(pool, first).scores.map((score, row) => Math.sign(score - (others[row] ?? 0)));
  const all = range(leads.length);
  const rows: number[] = [];
  const draw = (options: number[], most: number) => {
    const size = Math.min(options.length, most, MERGE_ROWS - rows.length);
    if (size > 0) rows.push(...chance.sample(options, size));
  };
  const kinds = [1, -1, 0].map((lead) => all.filter((row) => leads[row] === lead));
  for (const kind of kinds) draw(kind, ROWS_OF_A_KIND);
  draw(difference(all, rows), MERGE_ROWS);
  return rows;
}
