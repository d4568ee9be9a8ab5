import type { Problem } from "../../base/errors.ts";
import { countOf, listOf, refuse, summarize } from "../../task/problems.ts";
import { foldName } from "../text.ts";
import { checkSize, type Table, type TableRow } from "./table.ts";

/** How many rows are looked at to find the header. */
export const TOP_ROWS = 40;

const filled = ({ cells }: TableRow) => cells.filter(Boolean).length;
export const hasText = ({ cells }: TableRow): boolean => cells.some(Boolean);

/** How many of the expected columns a row names. */
export function namesIn({ cells }: TableRow, expected: readonly string[]): number {
  const names = new Set(cells.map(foldName));
  return expected.filter((name) => names.has(foldName(name))).length;
}

/** The header's index among the first rows that hold text. */
export function findHeader(top: readonly TableRow[], expected: readonly string[]): number {
  // A data row can hold a column's name too, so what stands above a header must be narrower, or set apart.
  const underTitle = (header: TableRow, index: number) =>
    top
      .slice(0, index)
      .every((row) => filled(row) < filled(header) || row.cells[0]?.startsWith("#") || setApart(top, index));
  const named = top.findIndex((row, index) => filled(row) > 1 && namesIn(row, expected) > 0 && underTitle(row, index));
  if (named >= 0) return named;

  const widest = Math.max(...top.map(filled));
  return top.findIndex((row) => filled(row) > widest / 2);
}

function setApart(top: readonly TableRow[], index: number): boolean {
  const above = top[index - 1];
  if (!above) return true;
  return (top[index]?.line ?? 0) > above.line + above.cells.join("").split("\n").length;
}

/** Empty cells past the header are harmless, unless the last column may be empty: then the row may have shifted. */
function spillTest(width: number, body: readonly TableRow[]): (cells: readonly string[]) => boolean {
  const lastMayBeEmpty = body.some(({ cells }) => cells.length === width && cells[width - 1] === "");
  return (cells) => cells.length > width && cells.findLastIndex(Boolean) >= (lastMayBeEmpty ? width - 1 : width);
}

/** Finds the header among a file's lines of cells, and reads the rest as rows. */
export function tableOfGrid(file: string, grid: readonly TableRow[], expected: readonly string[]): Table {
  const lines = grid.filter(hasText);
  const headerAt = findHeader(lines.slice(0, TOP_ROWS), expected);
  const header = lines[headerAt] ?? refuse({ file }, "The file is empty.", "Add a header and rows.");
  checkSize(file, { rows: lines.length - headerAt - 1, columns: header.cells.length });

  const named = header.cells.flatMap((name, index) => (name === "" ? [] : [index]));
  const body = lines.slice(headerAt + 1);
  const spills = spillTest(header.cells.length, body);
  const rows: TableRow[] = [];
  const tooWide: Problem[] = [];
  const unnamed: string[] = [];
  for (const { line, cells } of body) {
    if (spills(cells)) {
      const cause = `This row has ${cells.length} cells, and the header has ${header.cells.length}.`;
      tooWide.push({ file, line, cause, fix: "Put double quotes around a cell that holds the separator." });
    } else if (!named.every((index) => cells[index] === header.cells[index])) {
      if (cells.some((cell, index) => cell !== "" && header.cells[index] === "")) unnamed.push(`${file}:${line}`);
      rows.push({ line, cells: named.map((index) => cells[index] ?? "") });
    }
  }

  const notes = [];
  if (headerAt > 0) {
    notes.push(`Passed over ${countOf(headerAt, "line", "lines")} above the header at ${file}:${header.line}.`);
  }
  if (unnamed.length > 0) notes.push(`Passed over cells in columns that have no name: ${listOf(unnamed)}.`);
  const columns = header.cells.filter(Boolean);
  return { file, columns, headerLine: header.line, rows, problems: summarize(tooWide), notes };
}
