/** Gives a winner its verdict, from the test rows and from any validation rows that may count. */
import { scoreOfRows } from "../metrics/set-score.ts";
import { alphaForLook } from "./alpha-spending.ts";
import { combinedTest, type PairedScores, TEST_ROWS_SHARE } from "./combined-test.ts";
import { groupCount, groupsOf } from "./groups.ts";
import {
  isAhead,
  type PairedComparison,
  pairedTest,
  rowsToSettle,
  type TestVerdict,
  verdictOf,
} from "./paired-test.ts";

export interface Evidence {
  test: PairedScores;
  /** Given only if no validation score shaped the challengers. */
  validation?: PairedScores & {
    challengers: number;
    /** The earlier runs that scored challengers on the validation rows, but used no look. */
    runsWithoutLook: number;
  };
  look: number;
  lengths: { baseline: number; winner: number };
  seed: number;
}

/** The fields of `PairedComparison` are for the test rows alone. */
export interface WinnerComparison extends PairedComparison {
  /** Counts the verdicts that have used these test rows. */
  look: number;
  /** Null if the verdict used the test rows alone. The gain tends to overrate the winner, as these rows chose it. */
  validation: { rows: number; groups?: number; gain: number; challengers: number; runsWithoutLook: number } | null;
  /** The p-value of both splits together. Unless it is null, "better" depends on it and not on `pBetter`. */
  pCombined: number | null;
}

export interface JudgedWinner {
  verdict: TestVerdict;
  comparison: WinnerComparison;
}

export function judgeWinner(evidence: Evidence): JudgedWinner {
  const { test, validation, look, lengths, seed } = evidence;
  const alpha = alphaForLook(look);
  const paired = pairedTest(test.baseline, test.winner, { seed, alpha });
  if (!validation)
    return { verdict: verdictOf(paired, lengths), comparison: { ...paired, look, validation: null, pCombined: null } };

  const { baseline, winner, challengers, runsWithoutLook } = validation;
  // A run with no look was still a chance to be lucky on validation. So that part of alpha shrinks as if it had one.
  const chances = (challengers * alpha) / alphaForLook(look + runsWithoutLook);
  const { pCombined, isBetter } = combinedTest(paired, { validation, test, chances, seed });
  const gain = scoreOfRows(winner) - scoreOfRows(baseline);
  const size = { rows: winner.length, ...groupCount(groupsOf(baseline)) };
  return {
    verdict: verdictOf(paired, lengths, isBetter),
    comparison: { ...paired, look, validation: { ...size, gain, challengers, runsWithoutLook }, pCombined },
  };
}

/**
 * Gives no estimate for a winner that is behind, because more rows would only confirm that the baseline stays. If the
 * validation rows count, estimates the test rows that would be enough whatever the next validation lead is.
 */
export function rowsToSettleWinner({ verdict, comparison }: JudgedWinner): number | undefined {
  if (verdict === "better" || !isAhead(comparison)) return undefined;
  const share = comparison.validation ? TEST_ROWS_SHARE : 1;
  return rowsToSettle({ ...comparison, alpha: share * comparison.alpha });
}
