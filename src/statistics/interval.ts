import { meanBy } from "es-toolkit";

export const Z_95 = 1.959963984540054;

/**
 * A 95% interval for the mean of paired differences, after adding two imaginary rows with differences of 1 and -1. On
 * binary scores this is the Bonett-Price interval. On graded scores, the added rows represent the rare large changes
 * that a small sample misses. The t and percentile intervals fail in that case.
 */
export function gainInterval(differences: readonly number[]): [number, number] {
  const padded = [...differences, 1, -1];
  const centre = meanBy(padded, (difference) => difference);
  const variance = meanBy(padded, (difference) => (difference - centre) ** 2);
  const margin = Z_95 * Math.sqrt(variance / padded.length);
  return [Math.max(-1, centre - margin), Math.min(1, centre + margin)];
}
