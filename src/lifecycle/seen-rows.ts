/** The rows that a task has ever trained or validated on, which may never judge it. */
import { countBy, union } from "es-toolkit";
import type { Row } from "../metrics/row.ts";
import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { type LoadedTask, SPLITS } from "../task/task.ts";
import { keyOf } from "../task-file/entries.ts";
import { fold } from "../task-file/text.ts";

/** Shorter values, such as amounts and dates, recur by chance in other rows. */
const MIN_TELLING_BYTES = 16;

type Splits = LoadedTask["rows"];

const seenKey = (name: string) => taskKey(name, "seen-rows");

/** A row's key changes when the student reads one column more or less, so a row is also known by each value that it alone has. */
function marksIn(rows: Splits): (row: Row) => string[] {
  const telling = ({ values }: Row) =>
    Object.values(values)
      .map(fold)
      .filter((value) => Buffer.byteLength(value) >= MIN_TELLING_BYTES)
      .map((value) => keyOf([value], []));
  const uses = countBy(SPLITS.flatMap((split) => rows[split]).flatMap(telling), (mark) => mark);
  return (row) => [row.key, ...telling(row).filter((mark) => uses[mark] === 1)];
}

export async function unseenTestRows(records: Records | undefined, loaded: LoadedTask): Promise<Row[]> {
  const seen = new Set((await records?.get<string[]>(seenKey(loaded.task.name)))?.value);
  if (seen.size === 0) return loaded.rows.test;
  const marksOf = marksIn(loaded.rows);
  return loaded.rows.test.filter((row) => !marksOf(row).some((mark) => seen.has(mark)));
}

export async function rememberSeenRows(records: Records, name: string, rows: Splits): Promise<void> {
  const marks = [...rows.train, ...rows.validation].flatMap(marksIn(rows));
  await updateRecord<string[]>(records, seenKey(name), (seen = []) => union(seen, marks));
}
