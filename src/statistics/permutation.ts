import { chunk, clamp, sum, sumBy } from "es-toolkit";
import { seededRandom } from "../base/random.ts";

/** Scores or sums that are this close differ only by rounding error. */
export const ROUNDING_ERROR = 1e-9;

const MAX_ROWS_FOR_EXACT_TEST = 30;
const MAX_BUNDLES = 512;

export const isChange = (difference: number): boolean => Math.abs(difference) > ROUNDING_ERROR;

export interface PValues {
  pBetter: number;
  pWorse: number;
}

/**
 * The paired permutation test. If the prompts were equally good, each row's change would be just as likely to have the
 * opposite sign. Flipping a set of rows lowers the total exactly when their changes sum to more than zero. So `pBetter`
 * is the share of all sets of rows whose changes sum to zero or less. Rows of a group flip together, so pass
 * one change for each group: its total.
 */
export function permutationTest(changes: readonly number[], seed: number, alpha: number): PValues {
  return changes.length <= MAX_ROWS_FOR_EXACT_TEST ? countAllSets(changes) : sampleSets(bundled(changes), seed, alpha);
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

/**
 * Counts the sets exactly, by pairing the subsets of one half of the rows with those of the other. 2^30 sets then take
 * about 2^16 steps.
 */
function countAllSets(changes: readonly number[]): PValues {
  const half = Math.floor(changes.length / 2);
  const [left, right] = [subsetSums(changes.slice(0, half)).sort(), subsetSums(changes.slice(half)).sort()];
  const shareUpTo = (limit: number) => {
    let sets = 0;
    let withinLimit = right.length;
    for (const total of left) {
      while (withinLimit > 0 && total + (right[withinLimit - 1] ?? 0) > limit) withinLimit--;
      sets += withinLimit;
    }
    return sets / 2 ** changes.length;
  };
  return { pBetter: shareUpTo(ROUNDING_ERROR), pWorse: 1 - shareUpTo(-ROUNDING_ERROR) };
}

/** Flipping rows in bundles is as valid as flipping them one by one, and limits the work for any number of rows. */
function bundled(changes: readonly number[]): number[] {
  const sums = new Array<number>(Math.min(changes.length, MAX_BUNDLES)).fill(0);
  for (const [row, change] of changes.entries()) sums[row % MAX_BUNDLES] = (sums[row % MAX_BUNDLES] ?? 0) + change;
  return sums;
}

/** Returns a function that draws the sum of a random subset. */
function subsetSampler(changes: readonly number[], random: () => number): () => number {
  // Precompute the subset sums of every eight rows, so that one random number picks a subset of all eight.
  const tables = chunk(changes, 8).map(subsetSums);
  return () => {
    let total = 0;
    for (const table of tables) total += table[Math.floor(random() * table.length)] ?? 0;
    return total;
  };
}

/**
 * The total of the changes under every choice of signs. If there are more than `draws` choices, returns that many
 * random ones and the observed one, which keeps a test on them exact.
 */
export function flippedTotals(changes: readonly number[], random: () => number, draws: number): Float64Array {
  const draw = subsetSampler(bundled(changes), random);
  const flipped =
    2 ** changes.length <= draws ? subsetSums(changes) : new Float64Array(draws + 1).map((_, i) => (i ? draw() : 0));
  const total = sum(changes);
  return flipped.map((subset) => total - 2 * subset);
}

function sampleSets(changes: readonly number[], seed: number, alpha: number): PValues {
  const draws = clamp(Math.ceil(20 / alpha), 20_000, 2_000_000);
  const drawSubset = subsetSampler(changes, seededRandom("permutation", seed));
  let [atMostZero, atLeastZero] = [0, 0];
  for (let draw = 0; draw < draws; draw++) {
    const total = drawSubset();
    if (total <= ROUNDING_ERROR) atMostZero++;
    if (total >= -ROUNDING_ERROR) atLeastZero++;
  }
  // The observed signs count as one more draw. If no draw is as extreme, Hoeffding's bound may give a smaller p-value.
  const bound = Math.exp(-(sum(changes) ** 2) / (2 * sumBy(changes, (change) => change ** 2)));
  const pValue = (sets: number) => (sets === 0 ? Math.min(1 / (draws + 1), bound) : (sets + 1) / (draws + 1));
  return { pBetter: pValue(atMostZero), pWorse: pValue(atLeastZero) };
}
