import { sumBy } from "es-toolkit";
import { hashOf } from "../base/hash.ts";
import type { Row } from "../metrics/row.ts";
import { SPLITS, type Split } from "../task/task.ts";
import type { RowEntry } from "./entries.ts";
import { DEFAULT_SHARES } from "./task-file.ts";

/** Relative weights, which do not have to add up to 1 or 100. */
export type SplitShares = Record<Split, number>;

/**
 * Fills in the missing shares. They divide what is left of 100 in their default proportions. If the given shares are
 * fractions, they divide what is left of 1.
 */
export function completeShares(explicit: Partial<SplitShares>): SplitShares {
  const used = sumBy(SPLITS, (split) => explicit[split] ?? 0);
  const total = used > 0 && used <= 1 && SPLITS.every((split) => (explicit[split] ?? 0) < 1) ? 1 : 100;
  const defaults = sumBy(SPLITS, (split) => (explicit[split] === undefined ? DEFAULT_SHARES[split] : 0));
  const share = (split: Split) => explicit[split] ?? (Math.max(0, total - used) * DEFAULT_SHARES[split]) / defaults;
  return { train: share("train"), validation: share("validation"), test: share("test") };
}

/** The split depends only on this entry and the shares, so adding data never moves an existing row. */
export function splitOf({ row, group }: RowEntry, shares: SplitShares): Split {
  const hash = group === "" ? row.key : hashOf(group);
  // Use the hash's last digits, because its first digits already decide which rows `maxRows` keeps.
  const position = (Number.parseInt(hash.slice(-12), 16) / 16 ** 12) * sumBy(SPLITS, (split) => shares[split]);
  if (position < shares.train) return "train";
  return position < shares.train + shares.validation ? "validation" : "test";
}

export function rowsWithLowestKeys(rows: readonly Row[], count: number): Row[] {
  // Find a cutoff by sorting numbers first, which avoids most of the slower string comparisons in a big file.
  const rankOf = ({ key }: Row) => Number.parseInt(key.slice(0, 7), 16);
  const cutoff = Int32Array.from(rows, rankOf).sort()[count - 1] ?? Number.POSITIVE_INFINITY;
  return rows
    .filter((row) => rankOf(row) <= cutoff)
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .slice(0, count);
}
