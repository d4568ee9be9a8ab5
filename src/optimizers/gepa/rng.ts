import { range, sum } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";

/** The source of every random choice in one iteration. */
export interface Rng {
  /** Picks one key, with a probability proportional to its weight. */
  pick(weights: ReadonlyMap<number, number>): number;
  /** Draws `size` options without replacement. */
  sample(options: readonly number[], size: number): number[];
  /** The shuffled indexes of the training rows. All iterations of an epoch get the same order. */
  order(rowCount: number, epoch: number): number[];
}

/** Each iteration has its own seed, so a resumed run does not need to restore a generator's state. */
export function seededRng(seed: number, iteration: number): Rng {
  const random = seededRandom(seed, "gepa", iteration);
  return {
    pick(weights) {
      const total = sum([...weights.values()]);
      let remaining = random();
      let picked = 0;
      for (const [key, weight] of weights) {
        picked = key;
        remaining -= total > 0 ? weight / total : 1 / weights.size;
        if (remaining < 0) break;
      }
      return picked;
    },
    sample: (options, size) => shuffled(options, random).slice(0, size),
    order: (rowCount, epoch) => shuffled(range(rowCount), seededRandom(seed, "gepa-epoch", epoch)),
  };
}
