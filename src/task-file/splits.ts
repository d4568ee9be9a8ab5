import { sumBy } from "es-toolkit";
import { hashOf } from "../base/hash.ts";
import type { Row } from "../metrics/row.ts";
import { SPLITS, type Split } from "../task/task.ts";
import type { Entry } from "./entries.ts";
import { DEFAULT_SHARES } from "./task-file.ts";

/** Weights: they need not add up to anything. */
export type Shares = Record<Split, number>;

/** Shares that are left out divide what the given ones leave of 100 (or of 1), in their default proportions. */
export function completeShares(given: Partial<Shares>): Shares {
  const used = sumBy(SPLITS, (split) => given[split] ?? 0);
  const whole = used > 0 && used <= 1 && SPLITS.every((split) => (given[split] ?? 0) < 1) ? 1 : 100;
  const defaults = sumBy(SPLITS, (split) => (given[split] === undefined ? DEFAULT_SHARES[split] : 0));
  const share = (split: Split) => given[split] ?? (Math.max(0, whole - used) * DEFAULT_SHARES[split]) / defaults;
  return { train: share("train"), validation: share("validation"), test: share("test") };
}

/** Depends on this entry and the shares alone, so no row moves as the data grows. */
export function splitOf({ row, group }: Entry, shares: Shares): Split {
  const hash = group === "" ? row.key : hashOf(group);
  // The last digits, because the first ones order the rows and choose those that `maxRows` keeps.
  const position = (Number.parseInt(hash.slice(-12), 16) / 16 ** 12) * sumBy(SPLITS, (split) => shares[split]);
  if (position < shares.train) return "train";
  return position < shares.train + shares.validation ? "validation" : "test";
}

export function lowestKeys(rows: readonly Row[], count: number): Row[] {
  // Sorting numbers first spares a big file most of the comparisons of text.
  const rankOf = ({ key }: Row) => Number.parseInt(key.slice(0, 7), 16);
  const cutoff = Int32Array.from(rows, rankOf).sort()[count - 1] ?? Number.POSITIVE_INFINITY;
  return rows
    .filter((row) => rankOf(row) <= cutoff)
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .slice(0, count);
}
