import type { Problem, SourceLocation } from "../base/errors.ts";
import { didYouMean, listOf, quoteInput } from "../task/problems.ts";
import type { Table } from "./tables/table.ts";
import { foldName } from "./text.ts";

/** A column that the task needs, and where the user asked for it. */
export interface ColumnUse {
  column: string;
  location: SourceLocation;
  /** Completes the message "The file has no column X ...", for example "for the metric". */
  purpose: string;
  fix: string;
}

/** Returns the column's index. An exact match is preferred. Without one, case and spacing are ignored. */
export function findColumn({ columns }: Table, name: string): number | "missing" | "ambiguous" {
  const matching = (matches: (column: string) => boolean) =>
    columns.flatMap((column, index) => (matches(column) ? [index] : []));
  const exact = matching((column) => column === name.trim());
  const [index, secondMatch] = exact.length > 0 ? exact : matching((column) => foldName(column) === foldName(name));
  if (index === undefined) return "missing";
  return secondMatch === undefined ? index : "ambiguous";
}

export function checkColumn(table: Table, { column, location, purpose, fix }: ColumnUse): Problem[] {
  const found = findColumn(table, column);
  if (typeof found === "number") return [];
  if (found === "ambiguous") {
    const cause = `Several columns are named ${quoteInput(column)}.`;
    return [{ file: table.file, line: table.headerLine, cause, fix: "Rename all but one." }];
  }
  const columns = listOf(table.columns.map(quoteInput), 12);
  const cause = `${table.file} has no column ${quoteInput(column)} ${purpose} (line ${table.headerLine} has ${columns}).`;
  return [{ ...location, cause, fix: didYouMean(column, table.columns) + fix }];
}
