/** espo's home folder on a laptop (ESPO_HOME), which holds both stores. */

import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../base/errors.ts";

export const PRIVATE_FOLDER_MODE = 0o700;
export const PRIVATE_FILE_MODE = 0o600;

export function hasErrorCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** A path in the hidden folder for the database, locks and temporary files, away from the files that users read. */
export function internalPath(home: string, ...parts: string[]): string {
  return resolve(home, ".store", ...parts);
}

/** Creates the folders, private and ignored by Git. An existing folder is the user's, and is left unchanged. */
export function prepareHome(home: string): void {
  try {
    for (const folder of [home, internalPath(home)]) {
      const created = mkdirSync(folder, { recursive: true, mode: PRIVATE_FOLDER_MODE });
      if (created) createPrivateFile(join(folder, ".gitignore"), "*\n");
    }
    for (const name of ["locks", "tmp"])
      mkdirSync(internalPath(home, name), { recursive: true, mode: PRIVATE_FOLDER_MODE });
  } catch (error) {
    const cause = `espo cannot keep its state here (${(error as Error).message}).`;
    throw new InputError([{ file: home, cause, fix: "Set ESPO_HOME to a folder that you can write to." }]);
  }
}

/** Creates the file if it is missing. Opening and closing an existing file would drop this process's SQLite locks. */
export function createPrivateFile(path: string, text = ""): void {
  try {
    writeFileSync(path, text, { flag: "wx", mode: PRIVATE_FILE_MODE });
  } catch (error) {
    if (!hasErrorCode(error, "EEXIST")) throw error;
  }
}
