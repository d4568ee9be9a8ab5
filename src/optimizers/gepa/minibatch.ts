import { range } from "es-toolkit";
import type { Rng } from "./rng.ts";

/** An epoch is one shuffle of the training rows. Its last batch is filled up from the end backwards, so it can repeat a row. */
export function minibatchOf(iteration: number, rows: number, size: number, chance: Rng): number[] {
  const batches = Math.ceil(rows / size);
  const order = chance.order(rows, Math.floor(iteration / batches));
  const start = (iteration % batches) * size;
  return range(start, start + size).flatMap((at) => order[at < rows ? at : rows - 1 - (at % rows)] ?? []);
}
