/**
 * A tree-structured Parzen estimator (TPE) for categorical choices, with the defaults of Optuna's multivariate TPE.
 * Each past trial is one kernel over all the choices, so choices that did well together are drawn together.
 */
import { maxBy, range, sortBy, sum, sumBy } from "es-toolkit";

const RANDOM_TRIALS = 10;
const DRAWS = 24;
const GOOD_SHARE = 0.1;
const MAX_GOOD = 25;
/** This many of the latest trials get full weight. Older trials get less. */
const RECENT_TRIALS = 25;

export interface Observation {
  choices: number[];
  score: number;
}

interface Kernel {
  weight: number;
  /** For each choice, the probability of each option. */
  probabilities: number[][];
}

/** Builds one kernel for each trial, plus a uniform kernel that keeps every option possible. */
function mixtureOf(trials: readonly Observation[], sizes: readonly number[]): Kernel[] {
  const priorWeight = 1 / (trials.length + 1);
  const oldCount = trials.length - RECENT_TRIALS;
  const minWeight = 1 / trials.length;
  const kernels = [...trials, undefined].map((trial, trialIndex) => ({
    weight: trialIndex < oldCount ? minWeight + ((1 - minWeight) * trialIndex) / Math.max(1, oldCount - 1) : 1,
    probabilities: sizes.map((size, index) =>
      range(size).map((option) =>
        trial ? (priorWeight + Number(trial.choices[index] === option)) / (1 + size * priorWeight) : 1 / size,
      ),
    ),
  }));
  const total = sumBy(kernels, ({ weight }) => weight);
  return kernels.map((kernel) => ({ ...kernel, weight: kernel.weight / total }));
}

const densityAt = (mixture: readonly Kernel[], choices: readonly number[]): number =>
  sumBy(mixture, ({ weight, probabilities }) =>
    choices.reduce((product, option, index) => product * (probabilities[index]?.[option] ?? 0), weight),
  );

function draw(weights: readonly number[], random: () => number): number {
  let remaining = random() * sum(weights);
  for (const [index, weight] of weights.entries()) {
    remaining -= weight;
    if (remaining < 0) return index;
  }
  return weights.length - 1;
}

/** Suggests the next choices to try. `sizes` is the number of options for each choice. `trials` are oldest first. */
export function suggestChoices(
  sizes: readonly number[],
  trials: readonly Observation[],
  random: () => number,
): number[] {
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
  const draws = range(DRAWS).map(() =>
    (good[draw(weights, random)]?.probabilities ?? []).map((perOption) => draw(perOption, random)),
  );
  return maxBy(draws, (choices) => densityAt(good, choices) / densityAt(rest, choices)) ?? [];
}
