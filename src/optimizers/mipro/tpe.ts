/**
 * A tree-structured Parzen estimator over categories, with the defaults of Optuna's multivariate one. Each past trial is
 * one kernel over all the choices at once, so choices that did well together are drawn together.
 */
import { maxBy, range, sortBy, sum, sumBy } from "es-toolkit";

const RANDOM_TRIALS = 10;
const DRAWS = 24;
const GOOD_SHARE = 0.1;
const MAX_GOOD = 25;
/** Older trials than these count for less. */
const RECENT_TRIALS = 25;

export interface Observation {
  choices: number[];
  score: number;
}

interface Kernel {
  weight: number;
  /** For each choice, the chance of each option. */
  chances: number[][];
}

/** One kernel for each trial, and an even one that keeps every option possible. */
function mixtureOf(trials: readonly Observation[], sizes: readonly number[]): Kernel[] {
  const floor = 1 / (trials.length + 1);
  const old = trials.length - RECENT_TRIALS;
  const least = 1 / trials.length;
  const kernels = [...trials, undefined].map((trial, age) => ({
    weight: age < old ? least + ((1 - least) * age) / Math.max(1, old - 1) : 1,
    chances: sizes.map((size, at) =>
      range(size).map((option) =>
        trial ? (floor + Number(trial.choices[at] === option)) / (1 + size * floor) : 1 / size,
      ),
    ),
  }));
  const total = sumBy(kernels, ({ weight }) => weight);
  return kernels.map((kernel) => ({ ...kernel, weight: kernel.weight / total }));
}

const densityAt = (mixture: readonly Kernel[], choices: readonly number[]): number =>
  sumBy(mixture, ({ weight, chances }) =>
    choices.reduce((product, option, at) => product * (chances[at]?.[option] ?? 0), weight),
  );

function draw(weights: readonly number[], random: () => number): number {
  let left = random() * sum(weights);
  for (const [at, weight] of weights.entries()) {
    left -= weight;
    if (left < 0) return at;
  }
  return weights.length - 1;
}

/** The next choices to try. `sizes` says how many options each has, and `trials` come oldest first. */
export function suggest(sizes: readonly number[], trials: readonly Observation[], random: () => number): number[] {
  if (trials.length < RANDOM_TRIALS) return sizes.map((size) => Math.floor(random() * size));

  const best = sortBy(trials, [({ score }) => -score]).slice(
    0,
    Math.min(Math.ceil(GOOD_SHARE * trials.length), MAX_GOOD),
  );
  const good = mixtureOf(best, sizes);
  const rest = mixtureOf(
    trials.filter((trial) => !best.includes(trial)),
    sizes,
  );
  const weights = good.map(({ weight }) => weight);
  const draws = range(DRAWS).map(() => (good[draw(weights, random)]?.chances ?? []).map((one) => draw(one, random)));
  return maxBy(draws, (choices) => densityAt(good, choices) / densityAt(rest, choices)) ?? [];
}
