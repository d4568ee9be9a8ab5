/**
 * Tests a winner on the validation rows that chose it and on the test rows together. It is valid only if no validation
 * score shaped the challengers. docs/verdict.md gives the method and its proof.
 */
import { sumBy } from "es-toolkit";
import { seededRandom } from "../base/random.ts";
import { labelsIn, numericScoreOf, type ScoreValue } from "../metrics/set-score.ts";
import { type ChanceLead, leadsOf, normalLeads } from "./chance-leads.ts";
import { groupsOf, typicalSize } from "./groups.ts";
import { Z_95 } from "./interval.ts";
import { DEFAULT_ALPHA, gainOf, isAhead, isBetterOnTestRows, type PairedComparison } from "./paired-test.ts";
import { ROUNDING_ERROR } from "./permutation.ts";

/**
 * What a validation row counts for, against a test row. At 1, many outcomes of 0/1 scores would tie, and an exact test
 * loses power at a tie. At 0.9 the test rows break those ties.
 */
const VALIDATION_WEIGHT = 0.9;
/** The share of alpha that needs no correction for the choice. The test rows alone prove a winner at this share. */
export const TEST_ROWS_SHARE = 1 / 3;

/** Up to this typical size, the groups are a few pairs among single rows, and hold no large loss. */
const MAX_SIZE_OF_FEW_PAIRS = 1.2;

/** Two prompts' scores on the same rows. */
export interface PairedScores {
  baseline: readonly ScoreValue[];
  winner: readonly ScoreValue[];
}

export interface CombinedTest {
  /** The one-sided p-value of both splits, corrected for the choice. */
  pCombined: number;
  isBetter: boolean;
}

interface Inputs {
  validation: PairedScores;
  test: PairedScores;
  /** How many chances there were to find a lucky winner: the number of challengers, or more. */
  chances: number;
  seed: number;
}

/**
 * Let A be the probability that chance on the test rows lifts a given validation lead to `total`. However the winner is
 * chosen, one that is no better gets there with probability at most L + chances * E[max(0, A - L)], for any fixed L.
 * Returns the smallest alpha that covers this bound, with L = TEST_ROWS_SHARE * alpha.
 */
function correctedP(validation: ChanceLead[], test: ChanceLead[], total: number, chances: number): number {
  // A grows with the validation lead, so the leads with A above L are the largest few. Try each number of them.
  let [p, probability, reached] = [0, 0, 0];
  const tails = new Float64Array(test.length + 1);
  for (let index = test.length - 1; index >= 0; index--)
    tails[index] = (tails[index + 1] ?? 0) + (test[index]?.probability ?? 0);
  let firstEnough = 0;
  for (const outcome of validation.toReversed()) {
    while (outcome.lead + (test[firstEnough]?.lead ?? Number.POSITIVE_INFINITY) < total - ROUNDING_ERROR) firstEnough++;
    probability += outcome.probability;
    reached += outcome.probability * (tails[firstEnough] ?? 0);
    p = Math.max(p, (chances * reached) / (1 - TEST_ROWS_SHARE + TEST_ROWS_SHARE * chances * probability));
  }
  return p;
}

function permutationP({ validation, test, chances, seed }: Inputs): number {
  const onValidation = leadsOf(validation.baseline, validation.winner, seededRandom("leads", seed, "validation"));
  const onTest = leadsOf(test.baseline, test.winner, seededRandom("leads", seed, "test"));
  const weighted = onValidation.byChance.map((outcome) => ({ ...outcome, lead: VALIDATION_WEIGHT * outcome.lead }));
  return correctedP(weighted, onTest.byChance, VALIDATION_WEIGHT * onValidation.observed + onTest.observed, chances);
}

const changesInUnitSteps = ({ baseline, winner }: PairedScores) =>
  !labelsIn(baseline) &&
  typicalSize(groupsOf(baseline)) <= MAX_SIZE_OF_FEW_PAIRS &&
  [...baseline, ...winner].map(numericScoreOf).every(Number.isInteger);

/**
 * As on the test rows alone, a permutation test needs the intervals to agree. Each split keeps its own imaginary rows,
 * because the choice favours a challenger whose rare large loss missed the validation rows.
 */
function intervalsAgree({ validation, test, chances }: Inputs): boolean {
  if (changesInUnitSteps(validation) && changesInUnitSteps(test)) return true;
  const splits = [validation, test].map(({ baseline, winner }) => {
    const { gain, interval } = gainOf(baseline, winner);
    const deviation = Math.max(gain - interval[0], interval[1] - gain) / Z_95;
    return { lead: winner.length * gain, variance: (winner.length * deviation) ** 2 };
  });
  const z = sumBy(splits, ({ lead }) => lead) / Math.sqrt(sumBy(splits, ({ variance }) => variance));
  const total = z * Math.sqrt(validation.winner.length + test.winner.length);
  const p = correctedP(normalLeads(validation.winner.length), normalLeads(test.winner.length), total, chances);
  return p <= DEFAULT_ALPHA;
}

/** `comparison` is the paired test of `inputs.test`, and gives the alpha. No group may have rows in both splits. */
export function combinedTest(comparison: PairedComparison, inputs: Inputs): CombinedTest {
  const { validation, chances } = inputs;
  if (validation.baseline.length === 0 || validation.baseline.length !== validation.winner.length)
    throw new RangeError("Both prompts need scores on the same validation rows.");
  if (!(chances >= 1)) throw new RangeError(`The winner is one of at least 1 challenger, not of ${chances}.`);

  const { alpha, pBetter } = comparison;
  const p = permutationP(inputs);
  // The bound already pays for L whatever the validation lead is, so this second way to pass costs no more alpha.
  const testRowsSuffice = isBetterOnTestRows({ ...comparison, alpha: TEST_ROWS_SHARE * alpha });
  return {
    pCombined: Math.min(1, p, pBetter / TEST_ROWS_SHARE),
    isBetter: testRowsSuffice || (isAhead(comparison) && p <= alpha && intervalsAgree(inputs)),
  };
}
