/** Builds a tuning task, and puts its rows in the order of its rows.json. */
import { sortBy } from "es-toolkit";
import { RunError } from "../../src/base/errors.ts";
import type { Row } from "../../src/metrics/row.ts";
import { type LoadedTask, SPLITS } from "../../src/task/task.ts";
import type { SearchOptions } from "../real/options.ts";
import { prepareTask } from "../real/tasks.ts";
import { TUNING_SOURCES, type TuningTaskName } from "./sources.ts";

const ROWS = { train: 70, validation: 30, test: 150 };

export interface TuningTask {
  loaded: LoadedTask;
  train: Row[];
  /** The validation rows, and then the rows that the search never sees. */
  heldOut: Row[];
}

/** Loading sorts the rows by key. Their line numbers still give the order of rows.json. */
const inListedOrder = (rows: Row[]): Row[] => sortBy(rows, [({ source }) => Number(source.split(":").at(-1))]);

export async function prepareTuningTask(
  name: TuningTaskName,
  options: SearchOptions,
  signal: AbortSignal,
): Promise<TuningTask> {
  const definition = { name, template: new URL(`tasks/${name}/`, import.meta.url), ...TUNING_SOURCES[name] };
  const loaded = await prepareTask(definition, { ...options, rows: ROWS }, signal);
  const { rows, notes } = loaded;
  // A dropped row would shift every later score.
  if (SPLITS.some((split) => rows[split].length !== ROWS[split]))
    throw new RunError(`Loading ${name} dropped some of its rows. ${notes.join(" ")}`);
  return { loaded, train: inListedOrder(rows.train), heldOut: [rows.validation, rows.test].flatMap(inListedOrder) };
}
