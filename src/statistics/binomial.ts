/** The probability of exactly `hits` in `trials`. Uses logarithms, because 0.5 ** 1075 already rounds to zero. */
export function binomialPmf(hits: number, trials: number, rate: number): number {
  if (rate <= 0 || rate >= 1) return hits === (rate <= 0 ? 0 : trials) ? 1 : 0;
  const logCombinations = logFactorial(trials) - logFactorial(hits) - logFactorial(trials - hits);
  return Math.exp(logCombinations + hits * Math.log(rate) + (trials - hits) * Math.log1p(-rate));
}

/** The probability of `hits` or more in `trials`. */
export function binomialTail(hits: number, trials: number, rate: number): number {
  if (hits <= 0) return 1;
  if (hits > trials) return 0;
  // Always sum the tail that leads away from the mean. Its terms keep shrinking, so the sum can stop early.
  if (hits <= trials * rate) return 1 - sumUpwards(trials - hits + 1, trials, 1 - rate);
  return sumUpwards(hits, trials, rate);
}

function sumUpwards(from: number, trials: number, rate: number): number {
  let total = 0;
  let term = binomialPmf(from, trials, rate);
  for (let hits = from; term > total * Number.EPSILON; hits++) {
    total += term;
    term *= ((trials - hits) / (hits + 1)) * (rate / (1 - rate));
  }
  return total;
}

function logFactorial(n: number): number {
  if (n < 30) return n < 2 ? 0 : Math.log(n) + logFactorial(n - 1);
  // Stirling's series is accurate to 13 decimal places for n of 30 or more.
  return (
    (n + 0.5) * Math.log(n) - n + Math.log(2 * Math.PI) / 2 + 1 / (12 * n) - 1 / (360 * n ** 3) + 1 / (1260 * n ** 5)
  );
}
