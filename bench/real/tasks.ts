/** Builds a task's folder. Downloads the data set's files, and takes the rows that the task's rows.json lists. */
import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { InputError } from "../../src/base/errors.ts";
import { type LoadedTask, SPLITS } from "../../src/task/task.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { createDataFileReader } from "../paper/download.ts";
import type { DataSetItem } from "../paper/sample.ts";
import type { RealOptions } from "./options.ts";
import { SOURCES, type TaskName } from "./sources.ts";

/** The format of rows.json: for each split and each downloaded file, the indexes of the rows to take. */
const rowLists = z.record(z.enum(SPLITS), z.record(z.string(), z.array(z.int())));

export async function prepareRealTask(name: TaskName, options: RealOptions, signal: AbortSignal): Promise<LoadedTask> {
  const { student, reflection, optimizer, concurrency, rows, mirror, out } = options;
  const templateFile = (file: string) => new URL(`tasks/${name}/${file}`, import.meta.url);
  const lists = rowLists.parse(JSON.parse(await readFile(templateFile("rows.json"), "utf8")));
  const read = createDataFileReader(mirror, join(out, "downloads", name), signal);
  const folder = join(out, "tasks", name);
  await mkdir(folder, { recursive: true });

  for (const split of SPLITS) {
    const items: DataSetItem[] = [];
    for (const [part, indexes] of Object.entries(lists[split])) {
      const upstream = await SOURCES[name](read, part);
      items.push(...indexes.flatMap((index) => upstream[index] ?? []));
    }
    if (items.length < rows[split]) {
      const cause = `${name} has only ${items.length} of the ${rows[split]} ${split} rows.`;
      throw new InputError([{ file: "--rows", cause, fix: "Ask for fewer." }]);
    }
    const lines = items.slice(0, rows[split]).map(({ id, input, answer }) => JSON.stringify({ id, ...input, answer }));
    await writeFile(join(folder, `${split}.jsonl`), `${lines.join("\n")}\n`);
  }

  const data = Object.fromEntries(SPLITS.map((split) => [split, `${split}.jsonl`]));
  const task = { prompt: "prompt.md", data, metric: "choice", student, reflection, optimizer, concurrency };
  await copyFile(templateFile("prompt.md"), join(folder, "prompt.md"));
  await writeFile(join(folder, "espo.yaml"), stringify(task));
  return loadTask(folder);
}
