/** Measures how often a verdict is wrong, how often it finds a real gain, and how often its interval is right. */
import { mean, range } from "es-toolkit";
import { hashOf } from "../../src/base/hash.ts";
import { alphaForLook, type Looks, recordLookOutcome } from "../../src/statistics/alpha-spending.ts";
import { gainInterval } from "../../src/statistics/interval.ts";
import { pairedTest, verdictOf } from "../../src/statistics/paired-test.ts";
import { accuracyOf, drawDifficulties, drawMargins, drawScores, seededNormal, skillFor } from "./student.ts";

const MONTHS = 2000;
const TRIALS = 4000;
const DAYS = 30;
const TEST_ROWS = 200;

const shareOf = (trials: number, happens: (trial: number) => boolean) =>
  mean(range(trials).map((trial) => Number(happens(trial))));

const isBetter = (baseline: number[], winner: number[], look: number) =>
  verdictOf(pairedTest(baseline, winner, { seed: 0, alpha: alphaForLook(look) }), { baseline: 1, winner: 1 }) ===
  "better";

/**
 * Returns the share of months in which any nightly run wrongly gets the verdict `better`. Each run tests one prompt:
 * - `worse`: a new prompt, a point worse on average and never better.
 * - `equal`: a new prompt that is exactly as good.
 * - `repeated`: the same, equally good prompt. The student's replies vary as much between runs as between prompts.
 */
export function falsePromotions(newRowsPerDay: number, scenario: "worse" | "equal" | "repeated"): number {
  return shareOf(MONTHS, (month) => {
    const normal = seededNormal("nights", month);
    const rows = drawDifficulties(TEST_ROWS + DAYS * newRowsPerDay, normal);
    const skill = skillFor(0.72);
    const current = drawScores(skill, rows, normal);
    let looks: Looks | undefined;
    return range(DAYS).some((day) => {
      const rowCount = TEST_ROWS + day * newRowsPerDay;
      const handicap = scenario === "worse" ? Math.min(0, -0.03 + 0.03 * normal()) : 0;
      const tested = rows.slice(0, rowCount);
      const baseline = scenario === "repeated" ? drawScores(skill, tested, normal) : current.slice(0, rowCount);
      const winner = drawScores(skill + handicap, tested, normal);
      const comparison = `${scenario === "repeated" ? 0 : day} on ${rowCount} rows`;
      const outcome = hashOf(baseline.join("") + winner.join(""));
      const settled = recordLookOutcome(looks, comparison, outcome, rowCount);
      looks = settled.looks;
      return isBetter(baseline, winner, settled.look);
    });
  });
}

/** Returns the share of first runs that get the verdict `better` when the true accuracy rises from `from` to `to`. */
export function power(from: number, to: number): number {
  const [before, after] = [skillFor(from), skillFor(to)];
  return shareOf(TRIALS, (trial) => {
    const normal = seededNormal("power", trial);
    const rows = drawDifficulties(TEST_ROWS, normal);
    return isBetter(drawScores(before, rows, normal), drawScores(after, rows, normal), 1);
  });
}

/**
 * Returns how often the 95% interval contains the true gain, and the interval's mean width.
 * A graded score is the normal CDF of the row's margin, so that the true mean score is known exactly.
 */
export function coverage(kind: "binary" | "graded", rows: number, baseline: number, gain: number) {
  const scale = kind === "binary" ? 1 : Math.SQRT2;
  const [before, after] = [scale * skillFor(baseline), scale * skillFor(baseline + gain)];
  const score = (margin: number) =>
    kind === "binary" ? Number(margin > 0) : Math.min(1, Math.max(0, accuracyOf(margin)));
  const normal = seededNormal("coverage", kind, rows, baseline, gain);
  const intervals = range(kind === "binary" ? TRIALS : TRIALS / 10).map(() => {
    const difficulties = drawDifficulties(rows, normal);
    const baselineScores = drawMargins(before, difficulties, normal).map(score);
    return gainInterval(
      drawMargins(after, difficulties, normal).map((margin, row) => score(margin) - (baselineScores[row] ?? 0)),
    );
  });
  return {
    covered: mean(intervals.map(([low, high]) => Number(low <= gain && gain <= high))),
    width: mean(intervals.map(([low, high]) => high - low)),
  };
}
