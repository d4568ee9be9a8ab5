import { CsvError, type Options, parse } from "csv-parse/sync";
import { maxBy } from "es-toolkit";
import { LIMITS } from "../../task/limits.ts";
import { figure, refuse } from "../../task/problems.ts";
import { findHeader, hasText, namesIn, TOP_ROWS, tableOfGrid } from "./grid.ts";
import { checkSize, cleanCell, type Table, type TableRow } from "./table.ts";

const SEPARATORS = ["\t", ";", ",", "|"];
const SEPARATOR_LINE = /^"?sep=(.)"?[^\n]*/i;
const SAMPLE_CHARACTERS = 256 * 1024;

/** People type `5" disk` and `"Help" it says` without doubling the quotes. */
const LENIENT = { relax_quotes: true, ltrim: true };

/** CSV and TSV, whichever separator the file really has. */
export function readDelimited(file: string, content: string, expected: readonly string[]): Table {
  const delimiter = SEPARATOR_LINE.exec(content)?.[1] ?? findSeparator(content, expected);
  const text = content.replace(SEPARATOR_LINE, "");
  checkCells(file, text, delimiter);
  return tableOfGrid(file, readGrid(file, text, delimiter), expected);
}

/** Counted before parsing, which would run out of memory first. */
function checkCells(file: string, text: string, delimiter: string): void {
  let cells = 0;
  for (let at = text.indexOf(delimiter); at >= 0 && cells <= LIMITS.cells; at = text.indexOf(delimiter, at + 1))
    cells++;
  if (cells > LIMITS.cells) {
    refuse({ file }, `The file is over the limit of ${figure(LIMITS.cells)} cells.`, "Remove unused columns.");
  }
}

function readGrid(file: string, text: string, delimiter: string): TableRow[] {
  // Room for an empty line after every row, and for the empty rows that pad a spreadsheet to its full height.
  const options = { delimiter, to: 3 * LIMITS.rows };
  let grid = parseGrid(text, { ...options, trim: true });
  if (grid instanceof CsvError) {
    grid = parseGrid(text, { ...options, ...LENIENT });
    if (grid instanceof CsvError) refuseOpenQuote(file, lineAfter(text, delimiter, Number(grid.records)));
    checkQuotesClose(file, text, grid);
  }
  if (grid.length === options.to) checkSize(file, { rows: grid.length });
  return grid;
}

function parseGrid(text: string, options: Options): TableRow[] | CsvError {
  try {
    let next = 1;
    return parse(text, { record_delimiter: "\n", relax_column_count: true, ...options }).map((cells) => {
      const line = next;
      next += linesIn(cells);
      return { line, cells: cells.map(cleanCell) };
    });
  } catch (error) {
    if (error instanceof CsvError) return error;
    throw error;
  }
}

const linesIn = (cells: readonly string[]) =>
  cells.reduce((lines, cell) => (cell.includes("\n") ? lines + cell.split("\n").length - 1 : lines), 1);

function lineAfter(text: string, delimiter: string, records: number): number {
  if (records === 0) return 1;
  const read = parse(text, { ...LENIENT, delimiter, record_delimiter: "\n", relax_column_count: true, to: records });
  return read.reduce((line, cells) => line + linesIn(cells), 1);
}

/** A lenient parser lets a stray opening quote swallow the rows below it, up to the next quote. */
function checkQuotesClose(file: string, text: string, grid: readonly TableRow[]): void {
  let offset = 0;
  for (const { line, cells } of grid) {
    for (const cell of cells) {
      if (!cell.startsWith('"') || !cell.includes("\n")) continue;
      offset = text.indexOf(cell.replaceAll('"', '""'), offset);
      if (offset < 0) refuseOpenQuote(file, line);
    }
  }
}

function refuseOpenQuote(file: string, line: number): never {
  return refuse(
    { file, line },
    "A cell opens with a double quote that does not close at the cell's end.",
    'Put the whole cell in double quotes, and write each quote inside it twice ("").',
  );
}

/** The separator that shows the expected columns, and under which the most rows are as wide as their header. */
function findSeparator(text: string, expected: readonly string[]): string {
  const sample = text.slice(0, SAMPLE_CHARACTERS);
  const fitness = (delimiter: string) => {
    const grid = parseGrid(sample, { ...LENIENT, delimiter, to: 5 * TOP_ROWS, skip_records_with_error: true });
    const top = grid instanceof CsvError ? [] : grid.filter(hasText).slice(0, TOP_ROWS);
    const header = top[findHeader(top, expected)];
    if (!header || header.cells.length < 2) return 0;
    return (
      namesIn(header, expected) + top.filter((row) => row.cells.length === header.cells.length).length / top.length
    );
  };
  const best = maxBy(SEPARATORS, fitness);
  return best !== undefined && fitness(best) > 0 ? best : ",";
}
