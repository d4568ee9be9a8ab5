/** How often a verdict is wrong, how often it finds a real gain, and how often its interval holds the truth. */
import { mean, range } from "es-toolkit";
import { hashOf } from "../../src/base/hash.ts";
import { alphaOf, type Looks, settleLook } from "../../src/statistics/alpha-spending.ts";
import { gainInterval } from "../../src/statistics/interval.ts";
import { pairedTest, verdictOf } from "../../src/statistics/paired-test.ts";
import { accuracyOf, gaussian, marginsOf, rowsOf, scoresOf, skillFor } from "./student.ts";

const MONTHS = 2000;
const TRIALS = 4000;
const NIGHTS = 30;
const TEST_ROWS = 200;

const shareOf = (trials: number, happens: (trial: number) => boolean) =>
  mean(range(trials).map((trial) => Number(happens(trial))));

const isBetter = (baseline: number[], winner: number[], look: number) =>
  verdictOf(pairedTest(baseline, winner, { seed: 0, alpha: alphaOf(look) }), { baseline: 1, winner: 1 }) === "better";

/**
 * `worse` challengers are a point worse on average and never better, and `equal` ones are exactly as good. `repeated` is
 * one equal challenger every night, on a student whose replies vary as much as two prompts' do.
 */
export function falsePromotions(newRowsANight: number, challengers: "worse" | "equal" | "repeated"): number {
  return shareOf(MONTHS, (month) => {
    const gauss = gaussian("nights", month);
    const rows = rowsOf(TEST_ROWS + NIGHTS * newRowsANight, gauss);
    const skill = skillFor(0.72);
    const current = scoresOf(skill, rows, gauss);
    let looks: Looks | undefined;
    return range(NIGHTS).some((night) => {
      const size = TEST_ROWS + night * newRowsANight;
      const handicap = challengers === "worse" ? Math.min(0, -0.03 + 0.03 * gauss()) : 0;
      const tested = rows.slice(0, size);
      const baseline = challengers === "repeated" ? scoresOf(skill, tested, gauss) : current.slice(0, size);
      const winner = scoresOf(skill + handicap, tested, gauss);
      const comparison = `${challengers === "repeated" ? 0 : night} on ${size} rows`;
      const outcome = hashOf(baseline.join("") + winner.join(""));
      const taken = settleLook(looks, comparison, outcome, size);
      looks = taken.looks;
      return isBetter(baseline, winner, taken.look);
    });
  });
}

export function power(from: number, to: number): number {
  const [before, after] = [skillFor(from), skillFor(to)];
  return shareOf(TRIALS, (trial) => {
    const gauss = gaussian("power", trial);
    const rows = rowsOf(TEST_ROWS, gauss);
    return isBetter(scoresOf(before, rows, gauss), scoresOf(after, rows, gauss), 1);
  });
}

/** A graded score is the normal distribution function of the row's margin, whose mean is known exactly. */
export function coverage(kind: "binary" | "graded", rows: number, baseline: number, gain: number) {
  const stretch = kind === "binary" ? 1 : Math.SQRT2;
  const [before, after] = [stretch * skillFor(baseline), stretch * skillFor(baseline + gain)];
  const score = (margin: number) =>
    kind === "binary" ? Number(margin > 0) : Math.min(1, Math.max(0, accuracyOf(margin)));
  const gauss = gaussian("coverage", kind, rows, baseline, gain);
  const intervals = range(kind === "binary" ? TRIALS : TRIALS / 10).map(() => {
    const difficulties = rowsOf(rows, gauss);
    const old = marginsOf(before, difficulties, gauss).map(score);
    return gainInterval(marginsOf(after, difficulties, gauss).map((margin, row) => score(margin) - (old[row] ?? 0)));
  });
  return {
    covered: mean(intervals.map(([low, high]) => Number(low <= gain && gain <= high))),
    width: mean(intervals.map(([low, high]) => high - low)),
  };
}
