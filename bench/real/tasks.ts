/** Makes each task's folder. Its rows are listed by their numbers in the upstream files, which are downloaded. */
import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { InputError } from "../../src/base/errors.ts";
import { type LoadedTask, SPLITS } from "../../src/task/task.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { readerOf } from "../paper/download.ts";
import type { Item } from "../paper/sample.ts";
import type { RealOptions } from "./options.ts";
import type { TaskName } from "./sources.ts";
import { SOURCES } from "./sources.ts";

/** For each split, the rows that it takes from each upstream file, counted from 0. */
const rowLists = z.record(z.enum(SPLITS), z.record(z.string(), z.array(z.int())));

export async function prepareTask(name: TaskName, options: RealOptions, signal: AbortSignal): Promise<LoadedTask> {
  const { student, reflection, optimizer, concurrency, rows, mirror, out } = options;
  const own = (file: string) => new URL(`tasks/${name}/${file}`, import.meta.url);
  const lists = rowLists.parse(JSON.parse(await readFile(own("rows.json"), "utf8")));
  const read = readerOf(mirror, join(out, "downloads", name), signal);
  const folder = join(out, "tasks", name);
  await mkdir(folder, { recursive: true });

  for (const split of SPLITS) {
    const items: Item[] = [];
    for (const [part, numbers] of Object.entries(lists[split])) {
      const upstream = await SOURCES[name](read, part);
      items.push(...numbers.flatMap((number) => upstream[number] ?? []));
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
  await copyFile(own("prompt.md"), join(folder, "prompt.md"));
  await writeFile(join(folder, "espo.yaml"), stringify(task));
  return loadTask(folder);
}
