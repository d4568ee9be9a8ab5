import { clamp, sum, sumBy } from "es-toolkit";
import { effectiveGroups, type Groups, groupsOf, isGrouped, totalsOf, typicalSize } from "./groups.ts";
import { tQuantile } from "./student-t.ts";

export const Z_95 = 1.959963984540054;
/** Without this floor, one large group that changes would hide any gain on all the other rows. */
const MIN_DEGREES = 3;

/**
 * The size of an interval's imaginary groups: how many rows tend to change together. That is about 1 if a group's rows
 * change independently, and the group's size if they change as one. The estimate starts from one group that changes as
 * one, so it is cautious until many rows have changed.
 */
export function imaginarySize(differences: readonly number[], groups: Groups): number {
  const size = typicalSize(groups);
  const together = sumBy(totalsOf(differences, groups), (total) => total ** 2) + size ** 2;
  const apart = sumBy(differences, (difference) => difference ** 2) + size;
  return clamp(together / apart, 1, size);
}

/**
 * How many standard errors a 95% interval reaches to each side, given the `imaginarySize`. The error is poorly known if
 * a few groups hold most of the variance, so Student's t has Satterthwaite's degrees of freedom.
 */
export function criticalValue(groups: Groups, size: number): number {
  if (!isGrouped(groups)) return Z_95;
  const correlation = (size - 1) / (typicalSize(groups) - 1);
  const variances = groups.map(({ length }) => length * (1 + (length - 1) * correlation));
  const degrees = Math.round(sum(variances) ** 2 / sumBy(variances, (variance) => variance ** 2));
  // The two imaginary groups add two degrees, and the centre takes one.
  return tQuantile(0.05, Math.max(degrees, Math.min(MIN_DEGREES, effectiveGroups(groups))) + 1);
}

/**
 * A 95% interval for the mean of paired differences, after adding two imaginary rows with differences of 1 and -1. On
 * binary scores this is the Bonett-Price interval. On graded scores, the added rows represent the rare large changes
 * that a small sample misses. The t and percentile intervals fail in that case.
 *
 * With groups, the variance is that of the groups' totals, and the imaginary rows are imaginary groups.
 */
export function gainInterval(differences: readonly number[], groups: Groups = groupsOf(differences)): [number, number] {
  const size = imaginarySize(differences, groups);
  const totals = [...totalsOf(differences, groups), size, -size];
  const sizes = [...groups.map((rows) => rows.length), size, size];
  const rows = sum(sizes);
  const centre = sum(totals) / rows;
  const squares = totals.map((total, group) => {
    const groupRows = sizes[group] ?? 0;
    // A large group pulls the centre towards itself, which hides a part of its deviation.
    const hidden = (groupRows - 1) / rows;
    return (total - groupRows * centre) ** 2 / (1 - hidden);
  });
  const margin = criticalValue(groups, size) * Math.sqrt(sum(squares) / rows / rows);
  return [Math.max(-1, centre - margin), Math.min(1, centre + margin)];
}
