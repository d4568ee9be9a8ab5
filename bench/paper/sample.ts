/** Draws a task's rows from a data set. The same set and sizes always give the same rows. */
import { groupBy } from "es-toolkit";
import { InputError } from "../../src/base/errors.ts";
import { seededRandom, shuffled } from "../../src/base/random.ts";
import type { Split } from "../../src/task/task.ts";

export interface DataSetItem {
  id: string;
  /** What the student reads. */
  input: Record<string, string>;
  answer: string;
  /** What only the metric reads. */
  hidden?: Record<string, string>;
  /** Items with the same group reveal each other's answers, so they must stay in one split. */
  group?: string;
}

export interface Pools {
  /** The source of training and validation rows. Also of test rows, when the data set has no test rows with answers. */
  train: DataSetItem[];
  test?: DataSetItem[];
}

export type RowsPerSplit = Record<Split, number>;

/** Returns the same key for inputs that differ only in case, spacing and punctuation. */
export const inputKey = ({ input }: DataSetItem): string =>
  JSON.stringify(Object.values(input).map((value) => value.toLowerCase().replace(/[\s.,;:!?'"]/g, "")));

/** Keeps the first item for each input. Drops inputs with conflicting answers, and items with a blank field. */
function usable(items: DataSetItem[]): Set<DataSetItem> {
  const duplicates = Object.values(groupBy(items, inputKey));
  const firsts = duplicates.flatMap(([first, ...rest]) =>
    first && rest.every(({ answer }) => answer === first.answer) ? first : [],
  );
  return new Set(
    firsts.filter(({ input, answer }) => [answer, ...Object.values(input)].every((value) => value.trim() !== "")),
  );
}

export function sampleSplits(name: string, pools: Pools, sizes: RowsPerSplit): Record<Split, DataSetItem[]> {
  const kept = usable([...pools.train, ...(pools.test ?? [])]);
  const shuffle = (pool: DataSetItem[]) =>
    shuffled(
      pool.filter((item) => kept.has(item)),
      seededRandom("paper", name),
    );
  const splitOfGroup = new Map<string, Split>();

  function draw(split: Split, pool: DataSetItem[]): DataSetItem[] {
    const drawn: DataSetItem[] = [];
    for (const item of pool) {
      if (drawn.length === sizes[split]) break;
      const group = item.group || item.id;
      if ((splitOfGroup.get(group) ?? split) !== split) continue;
      splitOfGroup.set(group, split);
      drawn.push(item);
    }
    if (drawn.length === sizes[split]) return drawn;
    const cause = `${name} has only ${drawn.length} of the ${sizes[split]} ${split} rows.`;
    throw new InputError([{ file: "--rows", cause, fix: "Ask for fewer." }]);
  }
  // Test rows come from the end of the shuffled list, so that a small run never trains on a full run's test rows.
  return {
    train: draw("train", shuffle(pools.train)),
    validation: draw("validation", shuffle(pools.train)),
    test: draw("test", shuffle(pools.test ?? pools.train).toReversed()),
  };
}
