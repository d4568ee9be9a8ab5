import { range, sum } from "es-toolkit";
import { seededRandom, shuffled } from "../../base/random.ts";

/** Every random choice of one iteration. */
export interface Rng {
  /** One key, in proportion to its weight. */
  pick(weights: ReadonlyMap<number, number>): number;
  /** Without replacement. */
  sample(options: readonly number[], size: number): number[];
  /** The places of the training rows, in an order that is the same for all iterations of an epoch. */
  order(rows: number, epoch: number): number[];
}

/** Each iteration has a stream of its own, so a resumed run needs no generator's state. */
export function seededRng(seed: number, iteration: number): Rng {
  const random = seededRandom(seed, "gepa", iteration);
  return {
    pick(weights) {
      const total = sum([...weights.values()]);
      let left = random();
      let picked = 0;
      for (const [key, weight] of weights) {
        picked = key;
        left -= total > 0 ? weight / total : 1 / weights.size;
        if (left < 0) break;
      }
      return picked;
    },
    sample: (options, size) => shuffled(options, random).slice(0, size),
    order: (rows, epoch) => shuffled(range(rows), seededRandom(seed, "gepa-epoch", epoch)),
  };
}
