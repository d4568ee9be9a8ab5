import { CsvError, type Options, parse } from "csv-parse/sync";
import { maxBy } from "es-toolkit";
import { wholeNumber } from "../../base/format.ts";
import { LIMITS } from "../../task/limits.ts";
import { throwInputError } from "../../task/problems.ts";
import { countExpectedColumns, findHeader, HEADER_SEARCH_ROWS, hasText, tableOfGrid } from "./grid.ts";
import { checkTableSize, cleanCell, type Table, type TableRow } from "./table.ts";

const SEPARATORS = ["\t", ";", ",", "|"];
const SEPARATOR_LINE = /^"?sep=(.)"?[^\n]*/i;
const SAMPLE_CHARACTERS = 256 * 1024;

/** Fallback options for cells such as `5" disk` and `"Help" it says`, whose quotes are not doubled. */
const LENIENT = { relax_quotes: true, ltrim: true };

/** Reads a CSV or TSV file. The separator is detected from the content, whatever the file's extension is. */
export function readDelimited(file: string, content: string, expected: readonly string[]): Table {
  const delimiter = SEPARATOR_LINE.exec(content)?.[1] ?? findSeparator(content, expected);
  const text = content.replace(SEPARATOR_LINE, "");
  checkCellCount(file, text, delimiter);
  return tableOfGrid(file, readGrid(file, text, delimiter), expected);
}

/** Checks the cell limit before parsing, because parsing a huge file would run out of memory. */
function checkCellCount(file: string, text: string, delimiter: string): void {
  let cells = 0;
  for (
    let offset = text.indexOf(delimiter);
    offset >= 0 && cells <= LIMITS.cells;
    offset = text.indexOf(delimiter, offset + 1)
  )
    cells++;
  if (cells > LIMITS.cells) {
    throwInputError(
      { file },
      `The file is over the limit of ${wholeNumber(LIMITS.cells)} cells.`,
      "Remove unused columns.",
    );
  }
}

function readGrid(file: string, text: string, delimiter: string): TableRow[] {
  // Allow three times the row limit, for an empty line after every row and the empty rows that pad a spreadsheet.
  const options = { delimiter, to: 3 * LIMITS.rows };
  let grid = parseGrid(text, { ...options, trim: true });
  if (grid instanceof CsvError) {
    grid = parseGrid(text, { ...options, ...LENIENT });
    if (grid instanceof CsvError) throwUnclosedQuote(file, lineAfter(text, delimiter, Number(grid.records)));
    checkQuotesClose(file, text, grid);
  }
  if (grid.length === options.to) checkTableSize(file, { rows: grid.length });
  return grid;
}

function parseGrid(text: string, options: Options): TableRow[] | CsvError {
  try {
    let nextLine = 1;
    return parse(text, { record_delimiter: "\n", relax_column_count: true, ...options }).map((cells) => {
      const line = nextLine;
      nextLine += linesIn(cells);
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
  const parsed = parse(text, { ...LENIENT, delimiter, record_delimiter: "\n", relax_column_count: true, to: records });
  return parsed.reduce((line, cells) => line + linesIn(cells), 1);
}

/** Throws if the lenient parser joined several rows into one cell because of a stray opening quote. */
function checkQuotesClose(file: string, text: string, grid: readonly TableRow[]): void {
  let offset = 0;
  for (const { line, cells } of grid) {
    for (const cell of cells) {
      if (!cell.startsWith('"') || !cell.includes("\n")) continue;
      offset = text.indexOf(cell.replaceAll('"', '""'), offset);
      if (offset < 0) throwUnclosedQuote(file, line);
    }
  }
}

function throwUnclosedQuote(file: string, line: number): never {
  return throwInputError(
    { file, line },
    "A cell opens with a double quote that does not close at the cell's end.",
    'Put the whole cell in double quotes, and write each quote inside it twice ("").',
  );
}

/** Picks the separator that finds the most expected columns, and makes the most rows as wide as the header. */
function findSeparator(text: string, expected: readonly string[]): string {
  const sample = text.slice(0, SAMPLE_CHARACTERS);
  const scoreOf = (delimiter: string) => {
    const grid = parseGrid(sample, {
      ...LENIENT,
      delimiter,
      to: 5 * HEADER_SEARCH_ROWS,
      skip_records_with_error: true,
    });
    const topRows = grid instanceof CsvError ? [] : grid.filter(hasText).slice(0, HEADER_SEARCH_ROWS);
    const header = topRows[findHeader(topRows, expected)];
    if (!header || header.cells.length < 2) return 0;
    return (
      countExpectedColumns(header, expected) +
      topRows.filter((row) => row.cells.length === header.cells.length).length / topRows.length
    );
  };
  const best = maxBy(SEPARATORS, scoreOf);
  return best !== undefined && scoreOf(best) > 0 ? best : ",";
}
