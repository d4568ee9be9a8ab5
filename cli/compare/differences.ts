/**
 * Computes the score difference between every two optimizers, and between each optimizer and the starting prompt. With
 * 95% confidence, all the intervals contain their true values.
 */
import { clamp, mean, meanBy, sum, sumBy, unzip } from "es-toolkit";
import { labelsIn, numericScoreOf, type ScoreValue, scoreOfRows } from "../../src/metrics/set-score.ts";
import { gainInterval, Z_95 } from "../../src/statistics/interval.ts";
import { macroF1Interval } from "../../src/statistics/macro-f1.ts";
import type { Difference } from "./result.ts";
import { tQuantile } from "./student-t.ts";

/** The probability that at least one interval misses the true difference. */
const ALPHA = 0.05;
/** Above this many degrees of freedom, Student's t is practically a normal distribution. */
const MAX_DEGREES_OF_FREEDOM = 1000;

/** One side of a difference: an optimizer or the starting prompt. */
export interface Side {
  label: string;
  /** For each seed, a score for each test row. */
  seeds: ScoreValue[][];
}

/** Returns the sample standard deviation, or null for fewer than two values. */
export function standardDeviationOf(values: readonly number[]): number | null {
  if (values.length < 2) return null;
  const average = mean(values);
  return Math.sqrt(sumBy(values, (value) => (value - average) ** 2) / (values.length - 1));
}

/** Averages the seeds into one score for each row. All seeds use the same rows, so they do not add to the row count. */
function averageOverSeeds({ seeds }: Side): ScoreValue[] {
  return unzip(seeds).map((scores) => {
    const labels = labelsIn(scores);
    const picks = labels?.flatMap((label) => label.picks) ?? [];
    return { score: meanBy(scores, numericScoreOf), labels: labels?.[0] && { gold: labels[0].gold, picks } };
  });
}

/** The gain's variance due to the choice of rows, worked back from the wider half of the gain's 95% interval. */
function rowVariance(before: ScoreValue[], after: ScoreValue[], gain: number): number {
  const [labelsBefore, labelsAfter] = [labelsIn(before), labelsIn(after)];
  const [low, high] =
    labelsBefore && labelsAfter
      ? macroF1Interval(labelsBefore, labelsAfter)
      : gainInterval(after.map((score, row) => numericScoreOf(score) - numericScoreOf(before[row] ?? 0)));
  return (Math.max(gain - low, high - gain) / Z_95) ** 2;
}

/** The interval covers variance from both rows and seeds. Student's t widens it when there are few seeds. */
function differenceOf(side: Side, against: Side, alpha: number): Difference {
  const [after, before] = [side.seeds.map(scoreOfRows), against.seeds.map(scoreOfRows)];
  const gain = mean(after) - mean(before);
  const bySeed = [after, before].map((scores) => ({
    variance: (standardDeviationOf(scores) ?? 0) ** 2 / scores.length,
    degrees: Math.max(1, scores.length - 1),
  }));
  const variance = sum([
    rowVariance(averageOverSeeds(against), averageOverSeeds(side), gain),
    ...bySeed.map((part) => part.variance),
  ]);
  // The Welch-Satterthwaite approximation of the degrees of freedom.
  const degrees = variance ** 2 / sumBy(bySeed, (part) => part.variance ** 2 / part.degrees);
  const margin = tQuantile(alpha, clamp(Math.floor(degrees), 1, MAX_DEGREES_OF_FREEDOM)) * Math.sqrt(variance);
  const interval: [number, number] = [Math.max(-1, gain - margin), Math.min(1, gain + margin)];
  const verdict = interval[0] > 0 ? "better" : interval[1] < 0 ? "worse" : "inconclusive";
  return { label: side.label, against: against.label, gain, interval, verdict };
}

/** Compares each side with every earlier one. The Bonferroni correction divides `ALPHA` among the pairs. */
export function differencesOf(sides: readonly Side[]): Difference[] {
  const pairs = sides.flatMap((against, index) => sides.slice(index + 1).map((side) => ({ side, against })));
  return pairs.map(({ side, against }) => differenceOf(side, against, ALPHA / pairs.length));
}
