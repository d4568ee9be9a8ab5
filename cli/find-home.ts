/**
 * Finds the home folder when the user names none. A task's first run uses `.espo` in the working folder. From then on,
 * links lead every command to that home, so the task has one current version and one count of looks.
 */
import { statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { attempt, uniqWith } from "es-toolkit";
import { InputError } from "../src/base/errors.ts";
import { followLink, isSameHome, linkedHomes, writeLink } from "../src/store/home-links.ts";
import { safeName } from "../src/task/name.ts";
import { maskControlCharacters } from "../src/task/problems.ts";
import type { LoadedTask } from "../src/task/task.ts";
import { espoHome, HOME_FOLDER } from "./environment.ts";

/** The task's name, and its task file as the first of `files`. */
type TaskFiles = Pick<LoadedTask, "files"> & { task: { name: string } };

const isChosen = () => Boolean(process.env.ESPO_HOME);

/** The user's own homes above a folder, nearest first. Anyone can make one in a shared folder such as /tmp. */
function homesAbove(folder: string): string[] {
  const parent = dirname(folder);
  if (parent === folder) return [];
  const home = join(parent, HOME_FOLDER);
  const [, stats] = attempt(() => statSync(home));
  const isOwn = stats && stats.uid === (process.getuid?.() ?? stats.uid);
  return [...(isOwn ? [home] : []), ...homesAbove(parent)];
}

const nearbyHomes = () => [espoHome(), ...homesAbove(process.cwd())];

const firstHistory = (homes: string[], name: string): string | undefined =>
  homes.map((home) => followLink(home, name)).find(Boolean);

const homeInFolderOf = ({ files: [taskFile = ""] }: TaskFiles) => join(dirname(taskFile), HOME_FOLDER);

/** The home for a command that has only a task's name. */
export const homeOfName = (name: string): string =>
  (isChosen() ? undefined : firstHistory(nearbyHomes(), safeName(name))) ?? espoHome();

/** Every home that a command with no task can mean, starting with the working folder's. */
export function visibleHomes(): string[] {
  if (isChosen()) return [espoHome()];
  return uniqWith(
    nearbyHomes().flatMap((home) => [home, ...linkedHomes(home)]),
    isSameHome,
  );
}

/** The home for a command that reads a task's folder. */
export function homeOfTask(loaded: TaskFiles): string {
  if (isChosen()) return espoHome();
  const own = homeInFolderOf(loaded);
  const homes = [own, espoHome(), ...homesAbove(dirname(own)), ...nearbyHomes()];
  return firstHistory(homes, loaded.task.name) ?? espoHome();
}

export interface TaskHome {
  home: string;
  /** Writes the links to `home`, and returns notices for the user. Called once the task owns its name there. */
  linkHome?(): string[];
}

/** The home for a command that adds to a task's history. `chosen` is the caller's own choice, like ESPO_HOME. */
export function homeForRun(loaded: TaskFiles, chosen?: string): TaskHome {
  if (chosen !== undefined || isChosen()) return { home: resolve(chosen ?? espoHome()) };
  const { name } = loaded.task;
  const home = homeOfTask(loaded);
  const shown = maskControlCharacters(home);
  const nearby = firstHistory(nearbyHomes(), name);
  // After such a run, "espo prompt promote" in this folder would act on the other history.
  if (nearby !== undefined && !isSameHome(nearby, home)) {
    const cause = `This task's history is in ${shown}, but in the working folder "${name}" means the one in ${maskControlCharacters(nearby)}.`;
    const fix = 'Set ESPO_HOME to the one to use. If they are two tasks, give one a "name" of its own.';
    throw new InputError([{ file: "espo.yaml", cause, fix }]);
  }
  const linkHome = () => [
    ...(isSameHome(home, espoHome()) ? [] : [`Using ${shown}, which has the history of ${name}.`]),
    ...[homeInFolderOf(loaded), espoHome()].flatMap((from) =>
      attempt(() => writeLink(from, name, home))[0]
        ? `${maskControlCharacters(from)} cannot be written, so set ESPO_HOME to ${shown} for later commands.`
        : [],
    ),
  ];
  return { home, linkHome };
}
