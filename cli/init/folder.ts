import { constants } from "node:fs";
import { copyFile, mkdir, readdir, realpath, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { InputError } from "../../src/base/errors.ts";
import { printable, refuse } from "../../src/task/problems.ts";

export type NewFile = { name: string; text: string } | { name: string; copyOf: string };

const OTHER_FOLDER = "Name another folder with --out.";

/** The user's own data or prompt may already be where it belongs. */
async function isInPlace(folder: string, file: NewFile): Promise<boolean> {
  if (!("copyOf" in file)) return false;
  const there = await realpath(folder).catch(() => undefined);
  return there !== undefined && join(there, file.name) === (await realpath(file.copyOf));
}

/** Adds the files and runs `check`. If anything fails, the folder is left as it was found. */
export async function writeFolder<T>(folder: string, wanted: readonly NewFile[], check: () => Promise<T>): Promise<T> {
  const inPlace = await Promise.all(wanted.map((file) => isInPlace(folder, file)));
  const files = wanted.filter((_, at) => !inPlace[at]);
  // Letter case does not tell files apart on every disk, and a folder holds one task file.
  const names = new Set([...files.map(({ name }) => name.toLowerCase()), "espo.yml"]);
  const taken = (await readdir(folder).catch(() => [])).filter((name) => names.has(name.toLowerCase()));
  if (taken.length > 0) {
    const cause = "This file exists, and init replaces none.";
    throw new InputError(taken.map((name) => ({ file: printable(join(folder, name)), cause, fix: OTHER_FOLDER })));
  }

  const unwritable = ({ code }: NodeJS.ErrnoException) =>
    refuse({ file: printable(folder) }, `The task cannot be written here (${code}).`, OTHER_FOLDER);
  const firstMade = await mkdir(resolve(folder), { recursive: true }).catch(unwritable);
  const written: string[] = [];
  try {
    for (const file of files) {
      const path = join(folder, file.name);
      const writing =
        "text" in file
          ? writeFile(path, file.text, { flag: "wx" })
          : copyFile(file.copyOf, path, constants.COPYFILE_EXCL);
      await writing.catch(unwritable);
      written.push(path);
    }
    return await check();
  } catch (error) {
    await Promise.all(written.map((path) => rm(path)));
    for (let made = resolve(folder); firstMade && made.length >= firstMade.length; made = dirname(made)) {
      await rmdir(made).catch(() => undefined);
    }
    throw error;
  }
}
