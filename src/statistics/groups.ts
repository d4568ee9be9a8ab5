/** Rows of one group may score alike, so a group is one piece of evidence however many rows it has. */
import { sumBy } from "es-toolkit";
import { count } from "../base/format.ts";

/** A row or its score. One without a `group` is a group by itself. */
type Member = number | { group?: string };

/** The row indexes of each group, in the order of the groups' first rows. */
export type Groups = readonly (readonly number[])[];

export function groupsOf(members: readonly Member[]): number[][] {
  const groups = new Map<string | number, number[]>();
  for (const [row, member] of members.entries()) {
    const id = typeof member === "object" ? (member.group ?? row) : row;
    const rows = groups.get(id);
    if (rows) rows.push(row);
    else groups.set(id, [row]);
  }
  return [...groups.values()];
}

export const isGrouped = (groups: Groups): boolean => groups.some((rows) => rows.length > 1);

/** The `groups` field of a result. It is absent when every row stands alone. */
export const groupCount = (groups: Groups): { groups?: number } => (isGrouped(groups) ? { groups: groups.length } : {});

/** The words that follow a number of rows, given their `groups` field. */
export const inGroups = (groups: number | undefined): string => (groups ? ` in ${count(groups, "group")}` : "");

/** Sums a value of each row within each group. */
export const totalsOf = (values: readonly number[], groups: Groups): number[] =>
  groups.map((rows) => sumBy(rows, (row) => values[row] ?? 0));

/** The mean size of a row's group. A large group counts once for each of its rows. */
export const typicalSize = (groups: Groups): number =>
  sumBy(groups, (rows) => rows.length ** 2) / sumBy(groups, (rows) => rows.length);

/** How many groups of equal size would hold as much evidence, if each group's rows score alike (Kish's formula). */
export const effectiveGroups = (groups: Groups): number =>
  groups.length === 0 ? 0 : Math.round(sumBy(groups, (rows) => rows.length) / typicalSize(groups));
