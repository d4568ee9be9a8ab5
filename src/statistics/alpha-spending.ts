/**
 * Limits false wins when test rows are reused. Each verdict is a "look" at the test rows, and with enough looks some
 * prompt will seem better by chance. So all of a task's looks share a total significance level (alpha) of 0.05. The
 * count restarts when the number of test rows has doubled, because at least half of them are then new.
 */
import { union } from "es-toolkit";

const ALPHA_TO_SPEND = 0.05;

export interface Looks {
  /** How many test rows there were at the first look. A group counts as one. */
  testRows: number;
  /** The ids of the comparisons made since the count started, in order. Each one is a look. */
  comparisons: string[];
  /** For each comparison that has been scored, a hash of its first scores. */
  outcomes?: Record<string, string>;
  /** The ids of the runs that scored challengers on the validation rows, but used no look. */
  runsWithoutLook?: string[];
}

/** The one-sided alpha of a look, numbered from 1. The alphas of all looks sum to 0.05. */
export const alphaForLook = (look: number): number => ALPHA_TO_SPEND / (look * (look + 1));

/** Returns the stored looks, or restarts the count if the number of test rows has doubled. */
const currentLooks = (looks: Looks | undefined, testRows: number): Looks =>
  looks && testRows < 2 * looks.testRows ? looks : { testRows, comparisons: [] };

/** Returns the look number that a new comparison would get. */
export const nextLook = (looks: Looks | undefined, testRows: number): number =>
  currentLooks(looks, testRows).comparisons.length + 1;

export function addRunWithoutLook(looks: Looks | undefined, runId: string, testRows: number): Looks {
  const before = currentLooks(looks, testRows);
  return { ...before, runsWithoutLook: union(before.runsWithoutLook ?? [], [runId]) };
}

/** Adds a comparison and returns its look number. A repeated comparison keeps its number. */
export function takeLook(
  looks: Looks | undefined,
  comparison: string,
  testRows: number,
): { looks: Looks; look: number } {
  const before = currentLooks(looks, testRows);
  const comparisons = before.comparisons.includes(comparison)
    ? before.comparisons
    : [...before.comparisons, comparison];
  return { looks: { ...before, comparisons }, look: comparisons.indexOf(comparison) + 1 };
}

/**
 * Records the hash of a comparison's scores. If the student's replies vary, a repeated comparison gets different scores
 * and so another chance to win. That counts as a new look.
 */
export function recordLookOutcome(
  looks: Looks | undefined,
  comparison: string,
  outcome: string,
  testRows: number,
): { looks: Looks; look: number } {
  const taken = takeLook(looks, comparison, testRows);
  const outcomes = { [comparison]: outcome, ...taken.looks.outcomes };
  if (outcomes[comparison] !== outcome) return takeLook(taken.looks, `${comparison}/${outcome}`, testRows);
  return { ...taken, looks: { ...taken.looks, outcomes } };
}
