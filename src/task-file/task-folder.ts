import { readdir, realpath, stat } from "node:fs/promises";
import { basename, dirname, extname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { glob, isDynamicPattern } from "tinyglobby";
import { didYouMean, printable, quote, refuse, type SourceLocation } from "../task/problems.ts";
import { DATA_EXTENSIONS } from "./tables/read-table.ts";
import type { SourceFile } from "./text.ts";

const TASK_FILES = ["espo.yaml", "espo.yml"];

/** Turns the paths that a task file names into files. */
export interface TaskFolder {
  path: string;
  taskFile: SourceFile;
  findFile(written: string, place: SourceLocation): Promise<SourceFile>;
  /** A file, or the data files of a folder or glob in order of their names. */
  findData(written: string, place: SourceLocation): Promise<SourceFile[]>;
}

const statOf = (path: string) => stat(path).catch(() => undefined);
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** Leaves out hidden files, the lock that Excel keeps beside an open workbook, and what espo itself writes. */
const isDataFile = (path: string) =>
  DATA_EXTENSIONS.includes(extname(path).toLowerCase()) &&
  !/^(\.|~\$|result\.json$|espo\.schema\.json$)/.test(basename(path));

export async function openTaskFolder(given: string, confined: boolean): Promise<TaskFolder> {
  const taskPath = await findTaskFile(given);
  const folder = dirname(taskPath);
  const realFolder = await realpath(folder);

  const checkInside = async (path: string, written: string, place: SourceLocation) => {
    if (!confined) return;
    if (!isInside(folder, path) || !isInside(realFolder, await realPathOf(path))) refuseOutside(written, place);
  };
  const sourceAt = async (path: string, written: string, place: SourceLocation): Promise<SourceFile> => {
    await checkInside(path, written, place);
    return { path, file: printable(relative(folder, path).replaceAll(sep, "/")) };
  };
  const locate = async (written: string, place: SourceLocation) => {
    // A task written on Windows must also run in the cloud.
    const pattern = written.trim().replaceAll("\\", "/");
    const path = resolve(folder, pattern);
    if (confined && /(^|[{,(|])\/|(^|[/{,(|])\.\.($|[/},)|])/.test(pattern)) refuseOutside(written, place);
    await checkInside(path, written, place);
    return { pattern, path, stats: await statOf(path) };
  };

  return {
    path: folder,
    taskFile: await sourceAt(taskPath, basename(taskPath), { file: basename(taskPath) }),
    async findFile(written, place) {
      const { path, stats } = await locate(written, place);
      return stats ? sourceAt(path, written, place) : refuseMissing(path, written, place);
    },
    async findData(written, place) {
      const { pattern, path, stats } = await locate(written, place);
      if (stats && !stats.isDirectory()) return [await sourceAt(path, written, place)];
      if (!stats && !isDynamicPattern(pattern)) return refuseMissing(path, written, place);

      const matches = stats
        ? (await namesIn(path)).map((name) => join(path, name))
        : await glob(pattern, { cwd: folder, absolute: true, expandDirectories: false });
      const paths = matches.filter((match) => isDataFile(match) || (!stats && pattern.endsWith(".txt"))).sort(byName);
      if (paths.length === 0) {
        refuse(place, `${quote(written)} has no data files.`, `Name files that end in ${DATA_EXTENSIONS.join(", ")}.`);
      }
      return Promise.all(paths.map((match) => sourceAt(resolve(match), written, place)));
    },
  };
}

async function findTaskFile(given: string): Promise<string> {
  const place = { file: printable(given) };
  const path = resolve(given);
  const stats = await statOf(path);
  const fix = "Name a task's folder, or its espo.yaml.";
  if (!stats) return refuse(place, "There is no such file or folder.", fix);
  if (!stats.isDirectory()) return /\.ya?ml$/i.test(path) ? path : refuse(place, "This is not a task file.", fix);

  const [name, other] = (await namesIn(path)).filter((entry) => TASK_FILES.includes(entry.toLowerCase()));
  if (other) refuse(place, `The folder has both ${name} and ${other}.`, "Remove one, or name the one to use.");
  return name ? join(path, name) : refuse(place, "The folder has no espo.yaml.", fix);
}

const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);

/** Also for a path that does not exist, whose folder may still be a link. */
const realPathOf = (path: string): Promise<string> =>
  realpath(path).catch(async () => join(await realPathOf(dirname(path)), basename(path)));

function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== ".." && !isAbsolute(route);
}

function refuseOutside(written: string, place: SourceLocation): never {
  return refuse(place, `${quote(written)} leads outside the task's folder.`, "Copy the file into the folder.");
}

async function refuseMissing(path: string, written: string, place: SourceLocation): Promise<never> {
  const hint = didYouMean(basename(path), await namesIn(dirname(path)));
  return refuse(place, `There is no file ${quote(written)}.`, `${hint}Give a path from the task's folder to a file.`);
}
