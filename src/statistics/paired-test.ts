import { mean } from "es-toolkit";
import { labelsIn, type ScoreValue, scoreIn, scoreOfRows } from "../metrics/set-score.ts";
import { binomialTail } from "./binomial.ts";
import { gainInterval, Z_95 } from "./interval.ts";
import { macroF1Interval, macroF1Test } from "./macro-f1.ts";
import { permutationTest, ROUNDING } from "./permutation.ts";
import { leastEnough, normalQuantile, signTestPower } from "./power.ts";

/** Two prompts on the same rows. Scores, the gain and its interval are shares: 0.1 is ten points. */
export interface Comparison {
  rows: number;
  baselineScore: number;
  winnerScore: number;
  gain: number;
  /** 95%, whatever `alpha` is. */
  interval: [number, number];
  method: "sign-test" | "permutation-test";
  /** One-sided: the chance that an equally good prompt would do at least this well. */
  pBetter: number;
  /** The chance that it would do at least this badly. */
  pWorse: number;
  alpha: number;
  /** Rows on which the winner scores higher. */
  fixed: number;
  /** Rows on which it scores lower. */
  broken: number;
}

export type TestVerdict = "better" | "shorter" | "inconclusive" | "worse";

/** A run's verdict. It is `unchanged` when the baseline wins the search, and `untested` with no test rows. */
export type Verdict = TestVerdict | "unchanged" | "untested";

export const DEFAULT_ALPHA = 0.025;
const POWER = 0.8;
/** `shorter` asks for at most this share of the length, and a gain that is surely above this. */
const SHORTER = { length: 0.8, gain: -0.02 };
/** Before a run, the share of rows that a winner is taken to break. It fixes as many, and its gain besides. */
const ASSUMED_BROKEN = 0.05;
const MAX_ROWS = 1_000_000;

/** A paired test of two prompts' scores, row by row. Pass stored row scores whole: macro-F1 needs their labels. `alpha` is one-sided. */
export function pairedTest(
  baselineMarks: readonly ScoreValue[],
  winnerMarks: readonly ScoreValue[],
  { seed, alpha = DEFAULT_ALPHA }: { seed: number; alpha?: number },
): Comparison {
  const [baseline, winner] = [baselineMarks.map(scoreIn), winnerMarks.map(scoreIn)];
  const scores = [...baseline, ...winner];
  if (baseline.length === 0 || baseline.length !== winner.length) {
    throw new RangeError(
      `Both prompts need scores on the same rows, but have ${baseline.length} and ${winner.length}.`,
    );
  }
  if (!scores.every((score) => Number.isFinite(score) && score >= 0 && score <= 1)) {
    throw new RangeError("Every score must be a number from 0 to 1.");
  }
  checkAlpha(alpha);

  const differences = winner.map((score, row) => score - (baseline[row] ?? 0));
  const changes = differences.filter((difference) => Math.abs(difference) > ROUNDING);
  const fixed = changes.filter((change) => change > 0).length;
  const broken = changes.length - fixed;
  const [baselineScore, winnerScore] = [scoreOfRows(baselineMarks), scoreOfRows(winnerMarks)];
  const facts = { rows: baseline.length, baselineScore, winnerScore, alpha, fixed, broken };

  const [before, after] = [labelsIn(baselineMarks), labelsIn(winnerMarks)];
  if (before && after) {
    const gain = { gain: winnerScore - baselineScore, interval: macroF1Interval(before, after) };
    return { ...facts, ...gain, method: "permutation-test", ...macroF1Test(before, after, seed, alpha) };
  }
  const test = scores.every(Number.isInteger)
    ? { method: "sign-test" as const, ...signTest(fixed, broken) }
    : { method: "permutation-test" as const, ...permutationTest(changes, seed, alpha) };
  return { ...facts, gain: mean(differences), interval: gainInterval(differences), ...test };
}

export function verdictOf(comparison: Comparison, lengths: { baseline: number; winner: number }): TestVerdict {
  const isShorter = lengths.winner < lengths.baseline && lengths.winner / lengths.baseline <= SHORTER.length;
  // Any text at all is as good as a prompt that gets nothing right.
  const holdsUp = comparison.winnerScore > 0 && comparison.interval[0] > SHORTER.gain;
  return directionOf(comparison) ?? (isShorter && holdsUp ? "shorter" : "inconclusive");
}

/**
 * The smallest true gain that four runs in five would call better, to a tenth of a point. It assumes right-or-wrong
 * scores, and a winner that also breaks 5% of the rows. Undefined when the rows are too few for any gain.
 */
export function smallestDetectableGain(rows: number, alpha = DEFAULT_ALPHA): number | undefined {
  checkAlpha(alpha);
  const isDetected = (thousandths: number) =>
    signTestPower(rows, { fixed: ASSUMED_BROKEN + thousandths / 1000, broken: ASSUMED_BROKEN }, alpha) >= POWER;
  const least = leastEnough(Math.round(1000 * (1 - 2 * ASSUMED_BROKEN)), isDetected);
  return least === undefined ? undefined : least / 1000;
}

/**
 * Roughly how many more rows would give `better` or `worse` four times in five, if the measured gain is the true one.
 * Undefined when the comparison is settled already, or when a million rows would not do.
 */
export function rowsToSettle(comparison: Comparison): number | undefined {
  const { rows, gain, method } = comparison;
  if (directionOf(comparison) || Math.abs(gain) <= ROUNDING) return undefined;
  const needed = method === "sign-test" ? rowsForSignTest(comparison) : rowsForGradedTest(comparison);
  if (needed === undefined || needed > MAX_ROWS) return undefined;
  const more = Math.max(1, Math.ceil(needed - rows));
  // Two digits are all that such an estimate holds.
  const step = 10 ** Math.max(0, String(more).length - 2);
  return Math.ceil(more / step) * step;
}

function checkAlpha(alpha: number): void {
  if (!(alpha > 0 && alpha < 0.5)) throw new RangeError(`alpha must be above 0 and below 0.5, but is ${alpha}.`);
}

function signTest(fixed: number, broken: number) {
  const pValue = (rows: number) => binomialTail(rows, fixed + broken, 0.5);
  return { pBetter: pValue(fixed), pWorse: pValue(broken) };
}

function directionOf({ method, pBetter, pWorse, alpha, interval }: Comparison): "better" | "worse" | undefined {
  // Many tiny gains pass a permutation test even when a rare large loss cancels them, so the interval must agree.
  const isBinary = method === "sign-test";
  if (pBetter <= alpha && (isBinary || interval[0] > 0)) return "better";
  if (pWorse <= alpha && (isBinary || interval[1] < 0)) return "worse";
  return undefined;
}

function rowsForSignTest({ rows, fixed, broken, alpha }: Comparison): number | undefined {
  const shares = { fixed: Math.max(fixed, broken) / rows, broken: Math.min(fixed, broken) / rows };
  return leastEnough(MAX_ROWS, (total) => signTestPower(total, shares, alpha) >= POWER);
}

function rowsForGradedTest({ rows, gain, interval, alpha }: Comparison): number | undefined {
  // Recovers the rows' own variance from the interval, by taking out the two rows that it adds.
  const padded = rows + 2;
  const centre = (gain * rows) / padded;
  const margin = Math.max(centre - interval[0], interval[1] - centre);
  const squares = padded * (padded * (margin / Z_95) ** 2 + centre ** 2) - 2;
  const variance = Math.max(0, squares / rows - gain ** 2);
  const z = Math.max(normalQuantile(alpha), Z_95);
  return leastEnough(
    MAX_ROWS,
    (total) =>
      total * Math.abs(gain) >=
      z * Math.sqrt(total * variance + 2) + normalQuantile(1 - POWER) * Math.sqrt(total * variance),
  );
}
