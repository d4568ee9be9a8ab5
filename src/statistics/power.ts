/** Helpers for estimating how many rows a test needs. */
import { binomialPmf, binomialTail } from "./binomial.ts";

/** The probability that the sign test calls a winner better, if it truly fixes and breaks these shares of all rows. */
export function signTestPower(rows: number, shares: { fixed: number; broken: number }, alpha: number): number {
  const changeRate = Math.min(1, shares.fixed + shares.broken);
  const expected = rows * changeRate;
  // Sum only over numbers of changed rows within about six standard deviations of the expected number.
  const margin = 6 * Math.sqrt(expected * (1 - changeRate)) + 6;
  const minChanged = Math.max(0, Math.floor(expected - margin));
  let fixedNeeded = Math.floor(minChanged / 2);
  let power = 0;
  for (let changed = minChanged; changed <= Math.min(rows, expected + margin); changed++) {
    while (binomialTail(fixedNeeded, changed, 0.5) > alpha) fixedNeeded++;
    power += binomialPmf(changed, rows, changeRate) * binomialTail(fixedNeeded, changed, shares.fixed / changeRate);
  }
  return power;
}

/** The z that a standard normal value exceeds with this probability (at most 0.5). Abramowitz and Stegun 26.2.23. */
export function normalQuantile(probability: number): number {
  const t = Math.sqrt(-2 * Math.log(probability));
  return t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
}

/** Returns the smallest integer from 1 to `max` that is enough, if any. Every larger integer must be enough too. */
export function smallestSufficient(max: number, isEnough: (value: number) => boolean): number | undefined {
  let [tooSmall, enough] = [0, 1];
  while (!isEnough(enough)) {
    if (enough === max) return undefined;
    [tooSmall, enough] = [enough, Math.min(max, enough * 2)];
  }
  while (enough - tooSmall > 1) {
    const middle = Math.floor((tooSmall + enough) / 2);
    if (isEnough(middle)) enough = middle;
    else tooSmall = middle;
  }
  return enough;
}
