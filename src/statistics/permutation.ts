import { chunk, clamp, sum, sumBy } from "es-toolkit";
import { seededRandom } from "../base/random.ts";

/** Scores or sums this close differ by rounding alone. */
export const ROUNDING = 1e-9;

const MAX_FOR_EXACT = 30;
const MAX_GROUPS = 512;

export interface PValues {
  pBetter: number;
  pWorse: number;
}

/**
 * The paired permutation test: if the prompts were interchangeable, each row's change could as well have had the other
 * sign. Flipping a set of rows lowers the total just when their changes sum to more than zero, so `pBetter` is the share
 * of all sets of rows whose changes sum to zero or less.
 */
export function permutationTest(changes: readonly number[], seed: number, alpha: number): PValues {
  return changes.length <= MAX_FOR_EXACT ? countAllSets(changes) : sampleSets(grouped(changes), seed, alpha);
}

/** The sum of each subset. */
function subsetSums(values: readonly number[]): Float64Array {
  const sums = new Float64Array(2 ** values.length);
  for (const [bit, value] of values.entries()) {
    const known = sums.subarray(0, 2 ** bit);
    sums.set(
      known.map((total) => total + value),
      known.length,
    );
  }
  return sums;
}

/** Pairs the subsets of one half with those of the other, so that 2^30 sets take 2^16 steps. */
function countAllSets(changes: readonly number[]): PValues {
  const half = Math.floor(changes.length / 2);
  const [left, right] = [subsetSums(changes.slice(0, half)).sort(), subsetSums(changes.slice(half)).sort()];
  const shareUpTo = (limit: number) => {
    let sets = 0;
    let fitting = right.length;
    for (const total of left) {
      while (fitting > 0 && total + (right[fitting - 1] ?? 0) > limit) fitting--;
      sets += fitting;
    }
    return sets / 2 ** changes.length;
  };
  return { pBetter: shareUpTo(ROUNDING), pWorse: 1 - shareUpTo(-ROUNDING) };
}

/** Flipping rows in groups is as valid as flipping them singly, and bounds the work on any number of rows. */
function grouped(changes: readonly number[]): number[] {
  const groups = new Array<number>(Math.min(changes.length, MAX_GROUPS)).fill(0);
  for (const [row, change] of changes.entries()) groups[row % MAX_GROUPS] = (groups[row % MAX_GROUPS] ?? 0) + change;
  return groups;
}

function sampleSets(changes: readonly number[], seed: number, alpha: number): PValues {
  const draws = clamp(Math.ceil(20 / alpha), 20_000, 2_000_000);
  const random = seededRandom("permutation", seed);
  // One random byte picks a subset of eight rows.
  const tables = chunk(changes, 8).map(subsetSums);
  let [atMostZero, atLeastZero] = [0, 0];
  for (let draw = 0; draw < draws; draw++) {
    let total = 0;
    for (const table of tables) total += table[Math.floor(random() * table.length)] ?? 0;
    if (total <= ROUNDING) atMostZero++;
    if (total >= -ROUNDING) atLeastZero++;
  }
  // The observed signs count as a draw. Past the reach of the draws, Hoeffding's bound takes over.
  const bound = Math.exp(-(sum(changes) ** 2) / (2 * sumBy(changes, (change) => change ** 2)));
  const pValue = (sets: number) => (sets === 0 ? Math.min(1 / (draws + 1), bound) : (sets + 1) / (draws + 1));
  return { pBetter: pValue(atMostZero), pWorse: pValue(atLeastZero) };
}
