import { constants } from "node:fs";
import { copyFile, mkdir, readdir, realpath, rm, rmdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { InputError } from "../../src/base/errors.ts";
import { maskControlCharacters, throwInputError } from "../../src/task/problems.ts";

export type NewFile = { name: string; text: string } | { name: string; copyOf: string };

const OTHER_FOLDER_FIX = "Name another folder with --out.";

/** Whether the file to copy, which is the user's data or prompt, is already at its destination. */
async function isAtDestination(folder: string, file: NewFile): Promise<boolean> {
  if (!("copyOf" in file)) return false;
  const realFolder = await realpath(folder).catch(() => undefined);
  return realFolder !== undefined && join(realFolder, file.name) === (await realpath(file.copyOf));
}

/** Writes the files and runs `check`. If anything fails, it removes the files and folders that it created. */
export async function writeFolder<T>(
  folder: string,
  requested: readonly NewFile[],
  check: () => Promise<T>,
): Promise<T> {
  const atDestination = await Promise.all(requested.map((file) => isAtDestination(folder, file)));
  const files = requested.filter((_, index) => !atDestination[index]);
  // Compare in lower case, since some file systems ignore case. espo.yml conflicts too: it would be a second task file.
  const names = new Set([...files.map(({ name }) => name.toLowerCase()), "espo.yml"]);
  const conflicts = (await readdir(folder).catch(() => [])).filter((name) => names.has(name.toLowerCase()));
  if (conflicts.length > 0) {
    const cause = "This file exists, and init replaces none.";
    throw new InputError(
      conflicts.map((name) => ({ file: maskControlCharacters(join(folder, name)), cause, fix: OTHER_FOLDER_FIX })),
    );
  }

  const throwUnwritable = ({ code }: NodeJS.ErrnoException) =>
    throwInputError(
      { file: maskControlCharacters(folder) },
      `The task cannot be written here (${code}).`,
      OTHER_FOLDER_FIX,
    );
  const firstCreated = await mkdir(resolve(folder), { recursive: true }).catch(throwUnwritable);
  const written: string[] = [];
  try {
    for (const file of files) {
      const path = join(folder, file.name);
      const writing =
        "text" in file
          ? writeFile(path, file.text, { flag: "wx" })
          : copyFile(file.copyOf, path, constants.COPYFILE_EXCL);
      await writing.catch(throwUnwritable);
      written.push(path);
    }
    return await check();
  } catch (error) {
    await Promise.all(written.map((path) => rm(path)));
    for (
      let created = resolve(folder);
      firstCreated && created.length >= firstCreated.length;
      created = dirname(created)
    ) {
      await rmdir(created).catch(() => undefined);
    }
    throw error;
  }
}
