import { binomialPmf, binomialTail } from "./binomial.ts";

/** The chance that the sign test finds a winner better, when it truly fixes and breaks these shares of all rows. */
export function signTestPower(rows: number, shares: { fixed: number; broken: number }, alpha: number): number {
  const changeRate = Math.min(1, shares.fixed + shares.broken);
  const expected = rows * changeRate;
  const reach = 6 * Math.sqrt(expected * (1 - changeRate)) + 6;
  const fewest = Math.max(0, Math.floor(expected - reach));
  let needed = Math.floor(fewest / 2);
  let power = 0;
  for (let changed = fewest; changed <= Math.min(rows, expected + reach); changed++) {
    while (binomialTail(needed, changed, 0.5) > alpha) needed++;
    power += binomialPmf(changed, rows, changeRate) * binomialTail(needed, changed, shares.fixed / changeRate);
  }
  return power;
}

/** The z that a normal value exceeds with this chance, which is at most 0.5. Abramowitz and Stegun 26.2.23. */
export function normalQuantile(chance: number): number {
  const t = Math.sqrt(-2 * Math.log(chance));
  return t - (2.515517 + t * (0.802853 + t * 0.010328)) / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
}

/** The least whole number from 1 to `most` that is enough, given that all larger ones are. */
export function leastEnough(most: number, isEnough: (value: number) => boolean): number | undefined {
  let [tooSmall, enough] = [0, 1];
  while (!isEnough(enough)) {
    if (enough === most) return undefined;
    [tooSmall, enough] = [enough, Math.min(most, enough * 2)];
  }
  while (enough - tooSmall > 1) {
    const middle = Math.floor((tooSmall + enough) / 2);
    if (isEnough(middle)) enough = middle;
    else tooSmall = middle;
  }
  return enough;
}
