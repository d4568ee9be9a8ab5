/** Paired intervals between every two rows of the table, which hold all together. */
import { clamp, mean, meanBy, sum, sumBy, unzip } from "es-toolkit";
import { labelsIn, type ScoreValue, scoreIn, scoreOfRows } from "../../src/metrics/set-score.ts";
import { gainInterval, Z_95 } from "../../src/statistics/interval.ts";
import { macroF1Interval } from "../../src/statistics/macro-f1.ts";
import type { Difference } from "./result.ts";
import { tQuantile } from "./student-t.ts";

/** The chance that any interval misses. */
const MISS = 0.05;
/** From here on, t is as good as normal. */
const MAX_DEGREES = 1000;

export interface Side {
  label: string;
  /** For each seed, a mark for each test row. */
  seeds: ScoreValue[][];
}

export function deviationOf(values: readonly number[]): number | null {
  if (values.length < 2) return null;
  const centre = mean(values);
  return Math.sqrt(sumBy(values, (value) => (value - centre) ** 2) / (values.length - 1));
}

/** Seeds answer the same rows, so they make one mark for each row, and no more rows. */
function pooled({ seeds }: Side): ScoreValue[] {
  return unzip(seeds).map((marks) => {
    const labels = labelsIn(marks);
    const picks = labels?.flatMap((label) => label.picks) ?? [];
    return { score: meanBy(marks, scoreIn), labels: labels?.[0] && { gold: labels[0].gold, picks } };
  });
}

/** From the wider side of the interval that a run's verdict would have. */
function rowVariance(before: ScoreValue[], after: ScoreValue[], gain: number): number {
  const [labelsBefore, labelsAfter] = [labelsIn(before), labelsIn(after)];
  const [low, high] =
    labelsBefore && labelsAfter
      ? macroF1Interval(labelsBefore, labelsAfter)
      : gainInterval(after.map((mark, row) => scoreIn(mark) - scoreIn(before[row] ?? 0)));
  return (Math.max(gain - low, high - gain) / Z_95) ** 2;
}

/** Other rows would give another gain, and so would other seeds. Few seeds show their spread badly, which t allows for. */
function differenceOf(side: Side, against: Side, miss: number): Difference {
  const [after, before] = [side.seeds.map(scoreOfRows), against.seeds.map(scoreOfRows)];
  const gain = mean(after) - mean(before);
  const bySeed = [after, before].map((scores) => ({
    variance: (deviationOf(scores) ?? 0) ** 2 / scores.length,
    degrees: Math.max(1, scores.length - 1),
  }));
  const variance = sum([rowVariance(pooled(against), pooled(side), gain), ...bySeed.map((part) => part.variance)]);
  // Welch and Satterthwaite's approximation.
  const degrees = variance ** 2 / sumBy(bySeed, (part) => part.variance ** 2 / part.degrees);
  const margin = tQuantile(miss, clamp(Math.floor(degrees), 1, MAX_DEGREES)) * Math.sqrt(variance);
  const interval: [number, number] = [Math.max(-1, gain - margin), Math.min(1, gain + margin)];
  const verdict = interval[0] > 0 ? "better" : interval[1] < 0 ? "worse" : "inconclusive";
  return { label: side.label, against: against.label, gain, interval, verdict };
}

/** Each side against every earlier one. Bonferroni's rule divides the chance of a miss among the pairs. */
export function differencesOf(sides: readonly Side[]): Difference[] {
  const pairs = sides.flatMap((against, place) => sides.slice(place + 1).map((side) => ({ side, against })));
  return pairs.map(({ side, against }) => differenceOf(side, against, MISS / pairs.length));
}
