/**
 * Computes the score difference between every two optimizers, and between each optimizer and the starting prompt. With
 * 95% confidence, all the intervals contain their true values.
 */
import { mean, meanBy, sum, sumBy, unzip } from "es-toolkit";
import { labelsIn, numericScoreOf, type ScoreValue, scoreOfRows } from "../../src/metrics/set-score.ts";
import { Z_95 } from "../../src/statistics/interval.ts";
import { gainOf } from "../../src/statistics/paired-test.ts";
import { tQuantile } from "../../src/statistics/student-t.ts";
import type { Difference } from "./result.ts";

/** The probability that at least one interval misses the true difference. */
const ALPHA = 0.05;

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
    const group = typeof scores[0] === "object" ? scores[0].group : undefined;
    return { score: meanBy(scores, numericScoreOf), labels: labels?.[0] && { gold: labels[0].gold, picks }, group };
  });
}

/** The gain's variance due to the choice of rows, worked back from the wider half of the gain's 95% interval. */
function rowVariance(before: ScoreValue[], after: ScoreValue[], gain: number): number {
  const [low, high] = gainOf(before, after).interval;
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
  const margin = tQuantile(alpha, Math.max(1, Math.floor(degrees))) * Math.sqrt(variance);
  const interval: [number, number] = [Math.max(-1, gain - margin), Math.min(1, gain + margin)];
  const verdict = interval[0] > 0 ? "better" : interval[1] < 0 ? "worse" : "inconclusive";
  return { label: side.label, against: against.label, gain, interval, verdict };
}

/** Compares each side with every earlier one. The Bonferroni correction divides `ALPHA` among the pairs. */
export function differencesOf(sides: readonly Side[]): Difference[] {
  const pairs = sides.flatMap((against, index) => sides.slice(index + 1).map((side) => ({ side, against })));
  return pairs.map(({ side, against }) => differenceOf(side, against, ALPHA / pairs.length));
}
