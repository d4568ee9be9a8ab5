/** A link is a small file in one home folder that names the other home folder which has a task's history. */
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { attempt } from "es-toolkit";
import { internalPath, PRIVATE_FILE_MODE, PRIVATE_FOLDER_MODE, prepareHome } from "./home.ts";

const linksFolder = (home: string) => internalPath(home, "links");

/** Looks only at folders, so that an application that reads a prompt need not open the database. */
const hasHistory = (home: string, name: string): boolean =>
  ["prompts", "results"].some((folder) => existsSync(join(home, folder, name)));

export const isSameHome = (a: string, b: string): boolean =>
  a === b || attempt(() => realpathSync(a) === realpathSync(b))[1] === true;

/** Returns `home` if it has the task's history, or else the home that it links to, if that still has it. */
export function followLink(home: string, name: string): string | undefined {
  if (hasHistory(home, name)) return home;
  const [, link] = attempt(() => readFileSync(join(linksFolder(home), name), "utf8"));
  return link
    ?.split("\n")
    .map((path) => resolve(home, path))
    .find((target) => hasHistory(target, name));
}

export function linkedHomes(home: string): string[] {
  const [, names] = attempt(() => readdirSync(linksFolder(home)));
  return (names ?? []).flatMap((name) => followLink(home, name) ?? []);
}

/** Makes `followLink(from, name)` return `to`. */
export function writeLink(from: string, name: string, to: string): void {
  mkdirSync(join(to, "results", name), { recursive: true, mode: PRIVATE_FOLDER_MODE });
  if (isSameHome(from, to)) return;
  prepareHome(from);
  mkdirSync(linksFolder(from), { recursive: true, mode: PRIVATE_FOLDER_MODE });
  // The relative path survives a move of the whole project, and the absolute one a move of the task alone.
  writeFileSync(join(linksFolder(from), name), `${relative(from, to)}\n${to}`, { mode: PRIVATE_FILE_MODE });
}
