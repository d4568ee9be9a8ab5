import type { Problem } from "../../base/errors.ts";
import { wholeNumber } from "../../base/format.ts";
import { LIMITS } from "../../task/limits.ts";
import { throwInputError } from "../../task/problems.ts";

export interface TableRow {
  /** Where the row starts: a line of a text file, or a row of a sheet. */
  line: number;
  /** In the order of the columns. Cells missing from the end are empty. */
  cells: string[];
}

/** A data file's content, independent of any task. */
export interface Table {
  file: string;
  columns: string[];
  headerLine: number;
  rows: TableRow[];
  /** Rows that could not be read. */
  problems: Problem[];
  /** Notes on what was skipped, such as a title above the header. */
  notes: string[];
}

/** Trims the text. Multi-line text keeps the indentation of its first line, because it may be code. */
export function cleanCell(text: string): string {
  const trimmed = text.trim();
  if (!trimmed.includes("\n")) return trimmed;
  const margin = text.slice(0, text.length - text.trimStart().length);
  return margin.slice(margin.lastIndexOf("\n") + 1) + trimmed;
}

export function checkTableSize(file: string, { rows = 0, columns = 0 }): void {
  if (rows > LIMITS.rows) {
    throwInputError(
      { file },
      `The data is over the limit of ${wholeNumber(LIMITS.rows)} rows.`,
      "Use a sample of the rows.",
    );
  }
  if (columns > LIMITS.columns) {
    throwInputError(
      { file },
      `The file is over the limit of ${wholeNumber(LIMITS.columns)} columns.`,
      "Remove unused columns.",
    );
  }
}
