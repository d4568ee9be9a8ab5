/** Draws a task's rows from a data set. The same set and sizes always give the same rows. */
import { groupBy } from "es-toolkit";
import { InputError } from "../../src/base/errors.ts";
import { seededRandom, shuffled } from "../../src/base/random.ts";
import type { Split } from "../../src/task/task.ts";

export interface Item {
  id: string;
  /** What the student reads. */
  input: Record<string, string>;
  answer: string;
  /** What only the metric reads. */
  hidden?: Record<string, string>;
  /** Items that give each other away, and so stay in one split. */
  group?: string;
}

export interface Pools {
  /** For the training and validation rows, and for the test rows too where the set has none with answers. */
  train: Item[];
  test?: Item[];
}

export type Sizes = Record<Split, number>;

/** Equal for inputs that differ only in case, spacing and punctuation. */
export const inputKey = ({ input }: Item): string =>
  JSON.stringify(Object.values(input).map((value) => value.toLowerCase().replace(/[\s.,;:!?'"]/g, "")));

/** The first of each input, unless its answers conflict or it is blank. */
function usable(items: Item[]): Set<Item> {
  const alike = Object.values(groupBy(items, inputKey));
  const firsts = alike.flatMap(([first, ...rest]) =>
    first && rest.every(({ answer }) => answer === first.answer) ? first : [],
  );
  return new Set(
    firsts.filter(({ input, answer }) => [answer, ...Object.values(input)].every((value) => value.trim() !== "")),
  );
}

export function sample(name: string, pools: Pools, sizes: Sizes): Record<Split, Item[]> {
  const kept = usable([...pools.train, ...(pools.test ?? [])]);
  const order = (pool: Item[]) =>
    shuffled(
      pool.filter((item) => kept.has(item)),
      seededRandom("paper", name),
    );
  const owners = new Map<string, Split>();

  function draw(split: Split, pool: Item[]): Item[] {
    const drawn: Item[] = [];
    for (const item of pool) {
      if (drawn.length === sizes[split]) break;
      const group = item.group || item.id;
      if ((owners.get(group) ?? split) !== split) continue;
      owners.set(group, split);
      drawn.push(item);
    }
    if (drawn.length === sizes[split]) return drawn;
    const cause = `${name} has only ${drawn.length} of the ${sizes[split]} ${split} rows.`;
    throw new InputError([{ file: "--rows", cause, fix: "Ask for fewer." }]);
  }
  // From the far end, so that a small trial trains on none of a full run's test rows.
  return {
    train: draw("train", order(pools.train)),
    validation: draw("validation", order(pools.train)),
    test: draw("test", order(pools.test ?? pools.train).toReversed()),
  };
}
