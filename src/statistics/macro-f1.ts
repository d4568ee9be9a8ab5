/** The paired test and interval for macro-F1. Each works on counts by label, and recomputes both scores from them. */
import { clamp, groupBy, sumBy, uniq } from "es-toolkit";
import { seededRandom } from "../base/random.ts";
import type { Labels } from "../metrics/set-score.ts";
import { Z_95 } from "./interval.ts";
import { type PValues, ROUNDING } from "./permutation.ts";

const MAX_FOR_EXACT = 15;
const MAX_GROUPS = 512;

/** Each label has these counts in a row: its gold rows, then each prompt's hits and picks. */
const [GOLD, BASELINE, WINNER, WIDTH] = [0, 1, 3, 5];

/** What something adds to the counts. */
type Change = [at: number, amount: number][];

interface Pair {
  gold: string;
  baseline: Labels["picks"];
  winner: Labels["picks"];
}

function tableOf(baseline: readonly Labels[], winner: readonly Labels[]) {
  const pairs: Pair[] = baseline.map(({ gold, picks }, row) => ({
    gold,
    baseline: picks,
    winner: winner[row]?.picks ?? [],
  }));
  const labels = uniq(pairs.map(({ gold }) => gold)).sort();
  const starts = new Map<string | null, number>(labels.map((label, index) => [label, index * WIDTH]));
  const changeOf = ({ gold, ...picks }: Pair): Change => {
    const side = (offset: number, picked: Labels["picks"]) =>
      picked.flatMap((pick): Change => {
        const start = starts.get(pick);
        if (start === undefined) return [];
        const share = 1 / picked.length;
        return [
          [start + offset, pick === gold ? share : 0],
          [start + offset + 1, share],
        ];
      });
    return [[(starts.get(gold) ?? 0) + GOLD, 1], ...side(BASELINE, picks.baseline), ...side(WINNER, picks.winner)];
  };
  const counts = new Float64Array(labels.length * WIDTH);
  for (const pair of pairs) apply(counts, changeOf(pair), 1);
  return { pairs, labels, changeOf, counts };
}

function apply(counts: Float64Array, change: Change, times: number): Float64Array {
  for (const [at, amount] of change) counts[at] = (counts[at] ?? 0) + times * amount;
  return counts;
}

function gainOf(counts: Float64Array): number {
  const f1 = (start: number, side: number) =>
    (2 * (counts[start + side] ?? 0)) / ((counts[start + GOLD] ?? 0) + (counts[start + side + 1] ?? 0));
  let total = 0;
  for (let start = 0; start < counts.length; start += WIDTH) total += f1(start, WINNER) - f1(start, BASELINE);
  return total / (counts.length / WIDTH);
}

/** If the prompts were interchangeable, each row's two answers could as well have been swapped. */
export function macroF1Test(
  baseline: readonly Labels[],
  winner: readonly Labels[],
  seed: number,
  alpha: number,
): PValues {
  const { pairs, changeOf, counts } = tableOf(baseline, winner);
  const observed = gainOf(counts);
  const changed = pairs.filter((pair) => `${pair.baseline.toSorted()}` !== `${pair.winner.toSorted()}`);
  // Swapping rows in groups is as valid as swapping them singly, and bounds the work.
  const swaps = Object.values(groupBy(changed, (_, row) => row % MAX_GROUPS)).map((group): Change => {
    const net = new Float64Array(counts.length);
    for (const pair of group) {
      apply(net, changeOf({ gold: pair.gold, baseline: pair.winner, winner: pair.baseline }), 1);
      apply(net, changeOf(pair), -1);
    }
    return [...net.entries()].filter(([, amount]) => amount !== 0);
  });

  const exact = swaps.length <= MAX_FOR_EXACT;
  const draws = exact ? 2 ** swaps.length : clamp(Math.ceil(20 / alpha), 20_000, 200_000);
  const random = seededRandom("permutation", seed);
  const swapped = new Float64Array(counts.length);
  let [asGood, asBad] = [0, 0];
  for (let draw = 0; draw < draws; draw++) {
    swapped.set(counts);
    swaps.forEach((swap, bit) => {
      if (exact ? (draw >> bit) & 1 : random() < 0.5) apply(swapped, swap, 1);
    });
    const gain = gainOf(swapped);
    if (gain >= observed - ROUNDING) asGood++;
    if (gain <= observed + ROUNDING) asBad++;
  }
  // Among random draws, the observed answers count as one more.
  const share = (hits: number) => (exact ? hits / draws : (hits + 1) / (draws + 1));
  return { pBetter: share(asGood), pWorse: share(asBad) };
}

/**
 * A 95% jackknife interval: the gain is recomputed without each row in turn. As in `gainInterval`, imagined fixed and
 * broken rows stand for the changes that a small test misses. Every label gets some, since a rare one weighs the most.
 */
export function macroF1Interval(baseline: readonly Labels[], winner: readonly Labels[]): [number, number] {
  const { pairs, labels, changeOf, counts } = tableOf(baseline, winner);
  const observed = gainOf(counts);
  const imagined = labels.flatMap((gold, index) => {
    const wrong = [labels.length > 1 ? (labels[(index + 1) % labels.length] ?? null) : null];
    return [
      { gold, baseline: wrong, winner: [gold] },
      { gold, baseline: [gold], winner: wrong },
    ].map((pair) => ({ change: changeOf(pair), rows: 1 / Math.sqrt(labels.length) }));
  });
  for (const { change, rows } of imagined) apply(counts, change, rows);
  const real = Object.values(groupBy(pairs, (pair) => JSON.stringify(pair))).flatMap(([pair, ...alike]) =>
    pair ? [{ change: changeOf(pair), rows: 1 + alike.length }] : [],
  );

  const centre = gainOf(counts);
  const variance = sumBy([...real, ...imagined], ({ change, rows }) => {
    const removed = Math.min(1, rows);
    return rows * ((gainOf(apply(counts.slice(), change, -removed)) - centre) / removed) ** 2;
  });
  const margin = Z_95 * Math.sqrt(variance);
  return [clamp(centre - margin, -1, observed), clamp(centre + margin, observed, 1)];
}
