import { range } from "es-toolkit";
import type { Rng } from "./rng.ts";

/**
 * The row indexes of an iteration's minibatch. Each epoch shuffles the training rows once. A short last minibatch is
 * padded with rows from the end of that order, so it can repeat a row.
 */
export function minibatchOf(iteration: number, rowCount: number, size: number, rng: Rng): number[] {
  const batches = Math.ceil(rowCount / size);
  const order = rng.order(rowCount, Math.floor(iteration / batches));
  const start = (iteration % batches) * size;
  return range(start, start + size).flatMap(
    (index) => order[index < rowCount ? index : rowCount - 1 - (index % rowCount)] ?? [],
  );
}
