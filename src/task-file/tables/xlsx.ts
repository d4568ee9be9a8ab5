import { maxBy } from "es-toolkit";
import readWorkbook from "read-excel-file/node";
import { InputError } from "../../base/errors.ts";
import { listOf, quoteInput, throwInputError } from "../../task/problems.ts";
import { countExpectedColumns, HEADER_SEARCH_ROWS, hasText, tableOfGrid } from "./grid.ts";
import { cleanCell, type Table, type TableRow } from "./table.ts";
import { checkedArchive } from "./xlsx-archive.ts";

interface Sheet {
  name: string;
  grid: TableRow[];
}

/** Reads the visible sheet that has the most expected columns. The first sheet wins a tie. */
export async function readXlsx(file: string, bytes: Buffer, expected: readonly string[]): Promise<Table> {
  const sheets = await readSheets(file, bytes).catch((error: unknown) => {
    if (error instanceof InputError) throw error;
    return throwInputError(
      { file },
      "This is not a readable xlsx workbook.",
      "Save it as xlsx with no password, or as CSV.",
    );
  });

  const scoreOf = ({ grid }: Sheet) => {
    const headers = grid.slice(0, HEADER_SEARCH_ROWS).filter(({ cells }) => cells.filter(Boolean).length > 1);
    return Math.max(-1, ...headers.map((row) => countExpectedColumns(row, expected)));
  };
  const sheet = maxBy(sheets, scoreOf);
  const table = tableOfGrid(file, sheet?.grid ?? [], expected);
  const others = sheets.filter((other) => other !== sheet).map(({ name }) => quoteInput(name));
  if (sheet && others.length > 0) {
    table.notes.unshift(`Read the sheet ${quoteInput(sheet.name)} of ${file}, and passed over ${listOf(others)}.`);
  }
  return table;
}

async function readSheets(file: string, bytes: Buffer): Promise<Sheet[]> {
  const archive = checkedArchive(file, bytes);
  const workbook = await readWorkbook(archive.bytes, { trim: false, parseNumber: numberText });
  return workbook
    .filter((_sheet, index) => !archive.hiddenSheets.has(index))
    .map(({ sheet, data }) => ({
      name: sheet,
      grid: data.map((cells, index) => ({ line: index + 1, cells: cells.map(cellText) })).filter(hasText),
    }))
    .filter(({ grid }) => grid.length > 0);
}

/** Rounds a fraction to the 15 digits that Excel shows, because Excel may store 1.1 as 1.1000000000000001. */
const numberText = (stored: string) =>
  /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(15)));

function cellText(cell: unknown): string {
  if (typeof cell === "boolean") return cell ? "TRUE" : "FALSE";
  if (cell instanceof Date) return dateText(cell);
  return cleanCell(String(cell ?? "").replace(/\r\n?/g, "\n"));
}

function dateText(date: Date): string {
  const [day = "", time = ""] = new Date(Math.round(date.getTime() / 1000) * 1000).toISOString().split(/[T.]/);
  // A cell with only a time is read as a date in 1899, just before Excel's calendar starts.
  if (day < "1900") return time;
  return time === "00:00:00" ? day : `${day} ${time}`;
}
