import pLimit from "p-limit";
import type { Run } from "../run/run.ts";
import { lanesFor } from "../scoring/shards.ts";

/** A step makes as many calls at once as a shard does. */
export const slotsOf = (run: Run): number => lanesFor(run).slots;

/** After an error no work starts, but what is in flight finishes, so that its replies are stored. */
export async function sideBySide<Item, Result>(
  run: Run,
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const errors: unknown[] = [];
  const results = await pLimit(slotsOf(run)).map(items, async (item) => {
    if (errors.length === 0) return work(item).catch((error: unknown) => void errors.push(error));
  });
  if (errors.length > 0) throw errors[0];
  return results as Result[];
}
