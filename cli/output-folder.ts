/** `--out`: a copy of the run's files, wherever the user wants it. */
import { access, constants, mkdir, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { InputError } from "../src/base/errors.ts";
import type { Files } from "../src/store/ports.ts";

const OUTPUTS = ["prompt.md", "winner.md", "report.html", "summary.md", "result.json"];

/** The same for every name of one file: links and letter case aside. */
async function identity(path: string): Promise<string | undefined> {
  const file = await stat(path, { bigint: true }).catch(() => undefined);
  return file && `${file.dev}:${file.ino}`;
}

/** Runs before any spending. */
export async function prepareOutputFolder(
  folder: string,
  taskFiles: readonly string[],
  names = OUTPUTS,
): Promise<void> {
  const refuse = (cause: string) => new InputError([{ file: "--out", cause, fix: "Choose another folder." }]);
  const owned = new Set(await Promise.all(taskFiles.map(identity)));
  for (const name of names) {
    const existing = await identity(join(folder, name));
    if (existing && owned.has(existing)) throw refuse(`The run would write over the task's own ${join(folder, name)}.`);
  }
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    throw refuse(`Cannot write to ${folder} (${(error as NodeJS.ErrnoException).code}).`);
  }
}

/** Leaves nothing of an earlier run beside this one's files. */
export async function copyResults(files: Files, from: string, folder: string): Promise<void> {
  for (const name of OUTPUTS) {
    const text = await files.read(from + name);
    if (text === undefined) await rm(join(folder, name), { force: true });
    else await writeFile(join(folder, name), text);
  }
}
