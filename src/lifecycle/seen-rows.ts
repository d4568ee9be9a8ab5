/** Remembers every row that a task has trained or validated on, so that no later run uses it as a test row. */
import { countBy, union } from "es-toolkit";
import type { Row } from "../metrics/row.ts";
import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { type LoadedTask, SPLITS } from "../task/task.ts";
import { rowKeyOf } from "../task-file/entries.ts";
import { foldText } from "../task-file/text.ts";

/** Shorter values, such as amounts and dates, cannot identify a row, because other rows repeat them by chance. */
const MIN_IDENTIFYING_BYTES = 16;

type Splits = LoadedTask["rows"];

const seenKey = (name: string) => taskKey(name, "seen-rows");

/**
 * Returns a function that lists a row's fingerprints: its key, and the hash of each long value that only this row has.
 * The key is not enough, because it changes when the student reads one more or one less column.
 */
function fingerprinterFor(rows: Splits): (row: Row) => string[] {
  const longValueHashes = ({ values }: Row) =>
    Object.values(values)
      .map(foldText)
      .filter((value) => Buffer.byteLength(value) >= MIN_IDENTIFYING_BYTES)
      .map((value) => rowKeyOf([value], []));
  const counts = countBy(SPLITS.flatMap((split) => rows[split]).flatMap(longValueHashes), (hash) => hash);
  return (row) => [row.key, ...longValueHashes(row).filter((hash) => counts[hash] === 1)];
}

export async function unseenTestRows(records: Records | undefined, loaded: LoadedTask): Promise<Row[]> {
  const seen = new Set((await records?.get<string[]>(seenKey(loaded.task.name)))?.value);
  if (seen.size === 0) return loaded.rows.test;
  const fingerprintsOf = fingerprinterFor(loaded.rows);
  return loaded.rows.test.filter((row) => !fingerprintsOf(row).some((hash) => seen.has(hash)));
}

export async function rememberSeenRows(records: Records, name: string, rows: Splits): Promise<void> {
  const fingerprints = [...rows.train, ...rows.validation].flatMap(fingerprinterFor(rows));
  await updateRecord<string[]>(records, seenKey(name), (seen = []) => union(seen, fingerprints));
}
