/**
 * Each verdict is a look at the test rows, and enough looks will make any prompt seem better by chance. So a task has
 * 0.05 to spend over all its looks, until its test rows have doubled and are mostly new.
 */

const ALPHA_TO_SPEND = 0.05;

export interface Looks {
  /** How many test rows there were at the first look. */
  testRows: number;
  /** The comparisons made since, in order. */
  comparisons: string[];
  /** For each comparison that has been scored, a hash of its first scores. */
  outcomes?: Record<string, string>;
}

/** One-sided. These sum to 0.05 over all looks. */
export const alphaOf = (look: number): number => ALPHA_TO_SPEND / (look * (look + 1));

const standing = (looks: Looks | undefined, testRows: number): Looks =>
  looks && testRows < 2 * looks.testRows ? looks : { testRows, comparisons: [] };

/** The number of the look that a new comparison would be. */
export const nextLook = (looks: Looks | undefined, testRows: number): number =>
  standing(looks, testRows).comparisons.length + 1;

/** A comparison that has been made before keeps its number. */
export function takeLook(
  looks: Looks | undefined,
  comparison: string,
  testRows: number,
): { looks: Looks; look: number } {
  const before = standing(looks, testRows);
  const comparisons = before.comparisons.includes(comparison)
    ? before.comparisons
    : [...before.comparisons, comparison];
  return { looks: { ...before, comparisons }, look: comparisons.indexOf(comparison) + 1 };
}

/** A student whose replies vary gives a repeated comparison other scores, and so a fresh chance. That is a new look. */
export function settleLook(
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
