/** Turns a grid of cells, from a CSV file or a sheet, into a table with a header. */
import type { Problem } from "../../base/errors.ts";
import { count } from "../../base/format.ts";
import { listOf, summarizeProblems, throwInputError } from "../../task/problems.ts";
import { foldName } from "../text.ts";
import { checkTableSize, type Table, type TableRow } from "./table.ts";

/** The header must be within this many non-empty rows of the top. */
export const HEADER_SEARCH_ROWS = 40;

const countFilled = ({ cells }: TableRow) => cells.filter(Boolean).length;
export const hasText = ({ cells }: TableRow): boolean => cells.some(Boolean);

/** Counts the expected column names that appear in the row. */
export function countExpectedColumns({ cells }: TableRow, expected: readonly string[]): number {
  const names = new Set(cells.map(foldName));
  return expected.filter((name) => names.has(foldName(name))).length;
}

/** Returns the index of the header in `topRows`, which are the file's first non-empty rows. */
export function findHeader(topRows: readonly TableRow[], expected: readonly string[]): number {
  // A data row can contain a column name too. So the rows above a header must be titles: narrower than the header,
  // starting with "#", or separated from it by a blank line.
  const hasOnlyTitlesAbove = (header: TableRow, index: number) =>
    topRows
      .slice(0, index)
      .every(
        (row) =>
          countFilled(row) < countFilled(header) || row.cells[0]?.startsWith("#") || followsBlankLine(topRows, index),
      );
  const namedIndex = topRows.findIndex(
    (row, index) => countFilled(row) > 1 && countExpectedColumns(row, expected) > 0 && hasOnlyTitlesAbove(row, index),
  );
  if (namedIndex >= 0) return namedIndex;

  const maxFilled = Math.max(...topRows.map(countFilled));
  return topRows.findIndex((row) => countFilled(row) > maxFilled / 2);
}

function followsBlankLine(topRows: readonly TableRow[], index: number): boolean {
  const above = topRows[index - 1];
  if (!above) return true;
  return (topRows[index]?.line ?? 0) > above.line + above.cells.join("").split("\n").length;
}

/**
 * Returns a test for rows that are wider than the header. Extra empty cells are allowed, with one exception: this row
 * fills the last column, and some other row leaves it empty. An unquoted separator may then have shifted the cells.
 */
function tooWideTest(width: number, body: readonly TableRow[]): (cells: readonly string[]) => boolean {
  const lastMayBeEmpty = body.some(({ cells }) => cells.length === width && cells[width - 1] === "");
  return (cells) => cells.length > width && cells.findLastIndex(Boolean) >= (lastMayBeEmpty ? width - 1 : width);
}

/** Finds the header among a file's lines of cells, and reads the rest as rows. */
export function tableOfGrid(file: string, grid: readonly TableRow[], expected: readonly string[]): Table {
  const lines = grid.filter(hasText);
  const headerIndex = findHeader(lines.slice(0, HEADER_SEARCH_ROWS), expected);
  const header = lines[headerIndex] ?? throwInputError({ file }, "The file is empty.", "Add a header and rows.");
  checkTableSize(file, { rows: lines.length - headerIndex - 1, columns: header.cells.length });

  const namedIndexes = header.cells.flatMap((name, index) => (name === "" ? [] : [index]));
  const body = lines.slice(headerIndex + 1);
  const isTooWide = tooWideTest(header.cells.length, body);
  const rows: TableRow[] = [];
  const tooWide: Problem[] = [];
  const unnamed: string[] = [];
  for (const { line, cells } of body) {
    if (isTooWide(cells)) {
      const cause = `This row has ${cells.length} cells, and the header has ${header.cells.length}.`;
      tooWide.push({ file, line, cause, fix: "Put double quotes around a cell that holds the separator." });
    } else if (!namedIndexes.every((index) => cells[index] === header.cells[index])) {
      if (cells.some((cell, index) => cell !== "" && header.cells[index] === "")) unnamed.push(`${file}:${line}`);
      rows.push({ line, cells: namedIndexes.map((index) => cells[index] ?? "") });
    }
  }

  const notes = [];
  if (headerIndex > 0) {
    notes.push(`Passed over ${count(headerIndex, "line", "lines")} above the header at ${file}:${header.line}.`);
  }
  if (unnamed.length > 0) notes.push(`Passed over cells in columns that have no name: ${listOf(unnamed)}.`);
  const columns = header.cells.filter(Boolean);
  return { file, columns, headerLine: header.line, rows, problems: summarizeProblems(tooWide), notes };
}
