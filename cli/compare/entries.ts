/** What is compared: the rows of the table, and the searches that they need. */
import { range, uniq, uniqBy } from "es-toolkit";
import { InputError, type Problem } from "../../src/base/errors.ts";
import { hashOf } from "../../src/base/hash.ts";
import { OPTIMIZER_NAMES, optimizerSettings } from "../../src/optimizers/index.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import { didYouMean, quote } from "../../src/task/problems.ts";
import type { Task } from "../../src/task/task.ts";

const DEFAULT_SEEDS = 3;
const MAX_SEEDS = 20;

export interface Entry {
  label: string;
  optimizer: OptimizerSettings;
  /** In place of the winner, the best on validation of the candidates with this origin. */
  origin?: string;
}

export interface Lineup {
  entries: Entry[];
  /** How many, counted up from the task's seed. */
  seeds?: number;
}

export interface ComparisonRun {
  optimizer: OptimizerSettings;
  seed: number;
}

/** The task file's own optimizer keeps its settings, and the others have their defaults. */
export function entriesOf(task: Task, written: readonly string[]): Entry[] {
  const names = written.map((name) => name.trim().toLowerCase()).filter((name) => name !== "");
  const problems: Problem[] = [];
  const refuse = (cause: string, fix: string) => problems.push({ file: "--optimizers", cause, fix });
  const choices = `Choose from ${OPTIMIZER_NAMES.join(", ")}.`;
  if (names.length === 0) refuse("No optimizer is named.", choices);
  for (const name of uniq(names)) {
    if (!OPTIMIZER_NAMES.includes(name)) {
      refuse(`There is no optimizer ${quote(name)}.`, didYouMean(name, OPTIMIZER_NAMES) + choices);
    } else if (names.indexOf(name) !== names.lastIndexOf(name)) {
      refuse(`${quote(name)} is named twice.`, "Name it once, and use --seeds to repeat it.");
    }
  }
  if (problems.length > 0) throw new InputError(problems);
  return names.map((name) => ({
    label: name,
    optimizer: name === task.optimizer.name ? task.optimizer : optimizerSettings.parse({ name }),
  }));
}

export function seedsOf(task: Task, { seeds = DEFAULT_SEEDS }: Lineup): number[] {
  if (Number.isInteger(seeds) && seeds >= 1 && seeds <= MAX_SEEDS) return range(task.seed, task.seed + seeds);
  const fix = `Give how many seeds to run, from 1 to ${MAX_SEEDS}.`;
  throw new InputError([{ file: "--seeds", cause: `${seeds} seeds cannot be run.`, fix }]);
}

/** Seed by seed, so that no optimizer always comes last. Entries with the same settings share a search. */
export function comparisonRunsOf(task: Task, lineup: Lineup): ComparisonRun[] {
  const optimizers = uniqBy(
    lineup.entries.map((entry) => entry.optimizer),
    hashOf,
  );
  return seedsOf(task, lineup).flatMap((seed) => optimizers.map((optimizer) => ({ optimizer, seed })));
}
