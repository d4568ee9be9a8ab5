/** Puts rows into groups, by their `split.by` value and with their near-duplicates. */
import { uniq } from "es-toolkit";
import { DisjointSets } from "./disjoint-sets.ts";
import type { RowEntry } from "./entries.ts";
import { findNearDuplicates } from "./near-duplicates/find.ts";
import type { RowNotes } from "./row-notes.ts";

/**
 * A message that recurs in many conversations, such as "Thanks, that solved it", would chain them all into one group.
 * Near-duplicates join `split.by` groups only up to this share of the rows.
 */
const MAX_CHAIN_SHARE = 1 / 5;

/** The entries of one group, in the order of the data. A row that stands alone is a group of one. */
export type EntryGroup<T extends RowEntry = RowEntry> = [first: T, ...others: T[]];

function joined(entries: readonly RowEntry[], nearDuplicates: readonly number[][]): DisjointSets {
  const sets = new DisjointSets(entries.length);
  const firsts = new Map<string, number>();
  for (const [index, { by }] of entries.entries()) {
    if (by === "") continue;
    if (!firsts.has(by)) firsts.set(by, index);
    sets.join(firsts.get(by) ?? index, index);
  }
  for (const copies of nearDuplicates) sets.joinAll(copies);
  return sets;
}

/** The near-duplicates to leave out, so that no chain is too long. As with duplicates, the first row's group keeps them. */
function chainLinks(entries: readonly RowEntry[], nearDuplicates: readonly number[][]): Set<number> {
  const byOf = (index: number) => entries[index]?.by ?? "";
  const isLongChain = (members: number[]) =>
    members.length > MAX_CHAIN_SHARE * entries.length && uniq(members.map(byOf).filter(Boolean)).length > 1;
  const chained = new Set(joined(entries, nearDuplicates).sets().filter(isLongChain).flat());
  return new Set(
    nearDuplicates.flatMap(([first = 0, ...copies]) =>
      chained.has(first) ? copies.filter((copy) => byOf(copy) !== byOf(first)) : [],
    ),
  );
}

export function groupEntries<T extends RowEntry>(entries: readonly T[], notes: RowNotes): EntryGroup<T>[] {
  const found = findNearDuplicates(entries.map(({ row }) => row));
  const leftOut = chainLinks(entries, found);
  const sourceOf = (index: number) => entries[index]?.row.source;
  for (const [first = 0, ...copies] of found) {
    for (const copy of copies)
      notes.add(leftOut.has(copy) ? "chain-link" : "near-duplicate", `${sourceOf(copy)} (like ${sourceOf(first)})`);
  }

  const sets = joined(
    entries,
    found.map((copies) => copies.filter((copy) => !leftOut.has(copy))),
  );
  const groups = new Map<number, EntryGroup<T>>();
  for (const [index, entry] of entries.entries()) {
    const first = sets.firstOf(index);
    if (!leftOut.has(index) && !groups.get(first)?.push(entry)) groups.set(first, [entry]);
  }
  return [...groups.values()];
}
