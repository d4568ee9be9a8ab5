/** Builds a task's folder. Downloads the data set's files, and takes the rows that the task's rows.json lists. */
import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { InputError } from "../../src/base/errors.ts";
import { acquireLaptopLock } from "../../src/store/lock.ts";
import { type LoadedTask, SPLITS } from "../../src/task/task.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { createDataFileReader } from "../paper/download.ts";
import type { DataSetItem, RowsPerSplit } from "../paper/sample.ts";
import type { ReadDataFile } from "../paper/sets.ts";
import type { SearchOptions } from "./options.ts";
import { SOURCES, type TaskName } from "./sources.ts";

/** The format of rows.json: for each split and each downloaded file, the indexes of the rows to take. */
const rowLists = z.record(z.enum(SPLITS), z.record(z.string(), z.array(z.int())));

export interface TaskDefinition {
  name: string;
  /** The folder that holds prompt.md and rows.json. */
  template: URL;
  /** The template of the user message. A task with one input column needs none. */
  input?: string;
  source(read: ReadDataFile, part: string): Promise<DataSetItem[]>;
}

type TaskOptions = SearchOptions & { rows: RowsPerSplit };

async function buildTask(
  { name, template, input, source }: TaskDefinition,
  options: TaskOptions,
  signal: AbortSignal,
): Promise<LoadedTask> {
  const { student, reflection, concurrency, rows, mirror, out } = options;
  const templateFile = (file: string) => new URL(file, template);
  const lists = rowLists.parse(JSON.parse(await readFile(templateFile("rows.json"), "utf8")));
  const read = createDataFileReader(mirror, join(out, "downloads", name), signal);
  const folder = join(out, "tasks", name);
  await mkdir(folder, { recursive: true });

  for (const split of SPLITS) {
    const items: DataSetItem[] = [];
    for (const [part, indexes] of Object.entries(lists[split])) {
      const upstream = await source(read, part);
      items.push(...indexes.flatMap((index) => upstream[index] ?? []));
    }
    if (items.length < rows[split]) {
      const cause = `${name} has only ${items.length} of the ${rows[split]} ${split} rows.`;
      throw new InputError([{ file: "--rows", cause, fix: "Ask for fewer." }]);
    }
    const lines = items
      .slice(0, rows[split])
      .map(({ id, input: cells, answer }) => JSON.stringify({ id, ...cells, answer }));
    await writeFile(join(folder, `${split}.jsonl`), `${lines.join("\n")}\n`);
  }

  const data = Object.fromEntries(SPLITS.map((split) => [split, `${split}.jsonl`]));
  // A task file gives espo-paper by name alone, because its settings are fixed.
  const optimizer = options.optimizer?.name === "espo-paper" ? "espo-paper" : options.optimizer;
  const task = { prompt: "prompt.md", input, data, metric: "choice", student, reflection, optimizer, concurrency };
  await copyFile(templateFile("prompt.md"), join(folder, "prompt.md"));
  await writeFile(join(folder, "espo.yaml"), stringify(task));
  return loadTask(folder);
}

export async function prepareTask(
  definition: TaskDefinition,
  options: TaskOptions,
  signal: AbortSignal,
): Promise<LoadedTask> {
  // Two commands may share `out`. Without the lock, one could load the settings that the other has just written.
  const unlock = await acquireLaptopLock(options.out, `tasks/${definition.name}`, { signal });
  return buildTask(definition, options, signal).finally(unlock);
}

export const prepareRealTask = (name: TaskName, options: TaskOptions, signal: AbortSignal): Promise<LoadedTask> =>
  prepareTask({ name, template: new URL(`tasks/${name}/`, import.meta.url), source: SOURCES[name] }, options, signal);
