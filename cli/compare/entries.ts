/** Defines what is compared: the entries of the result table, and the comparison runs that they need. */
import { range, uniq, uniqBy } from "es-toolkit";
import { InputError, type Problem } from "../../src/base/errors.ts";
import { hashOf } from "../../src/base/hash.ts";
import { OPTIMIZER_NAMES, optimizerSettings } from "../../src/optimizers/index.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import { didYouMean, quoteInput } from "../../src/task/problems.ts";
import type { Task } from "../../src/task/task.ts";

const DEFAULT_SEEDS = 3;
const MAX_SEEDS = 20;

/** One optimizer's row in the result table. */
export interface ComparisonEntry {
  label: string;
  optimizer: OptimizerSettings;
  /** Uses the best candidate on validation with this origin, such as an ESPO strategy, instead of the run's winner. */
  origin?: string;
}

export interface ComparisonSpec {
  entries: ComparisonEntry[];
  /** The number of seeds, which count up from the task's seed. Default: 3. */
  seeds?: number;
}

/** One optimizer with one seed. */
export interface ComparisonRun {
  optimizer: OptimizerSettings;
  seed: number;
}

/** Makes an entry for each name. The task file's optimizer keeps its settings, and the others use their defaults. */
export function comparisonEntriesOf(task: Task, rawNames: readonly string[]): ComparisonEntry[] {
  const names = rawNames.map((name) => name.trim().toLowerCase()).filter((name) => name !== "");
  const problems: Problem[] = [];
  const addProblem = (cause: string, fix: string) => problems.push({ file: "--optimizers", cause, fix });
  const choices = `Choose from ${OPTIMIZER_NAMES.join(", ")}.`;
  if (names.length === 0) addProblem("No optimizer is named.", choices);
  for (const name of uniq(names)) {
    if (!OPTIMIZER_NAMES.includes(name)) {
      addProblem(`There is no optimizer ${quoteInput(name)}.`, didYouMean(name, OPTIMIZER_NAMES) + choices);
    } else if (names.indexOf(name) !== names.lastIndexOf(name)) {
      addProblem(`${quoteInput(name)} is named twice.`, "Name it once, and use --seeds to repeat it.");
    }
  }
  if (problems.length > 0) throw new InputError(problems);
  return names.map((name) => ({
    label: name,
    optimizer: name === task.optimizer.name ? task.optimizer : optimizerSettings.parse({ name }),
  }));
}

export function seedsOf(task: Task, { seeds = DEFAULT_SEEDS }: ComparisonSpec): number[] {
  if (Number.isInteger(seeds) && seeds >= 1 && seeds <= MAX_SEEDS) return range(task.seed, task.seed + seeds);
  const fix = `Give how many seeds to run, from 1 to ${MAX_SEEDS}.`;
  throw new InputError([{ file: "--seeds", cause: `${seeds} seeds cannot be run.`, fix }]);
}

/** Orders the runs by seed, so that no optimizer has all its runs last. Entries with the same settings share runs. */
export function comparisonRunsOf(task: Task, spec: ComparisonSpec): ComparisonRun[] {
  const optimizers = uniqBy(
    spec.entries.map((entry) => entry.optimizer),
    hashOf,
  );
  return seedsOf(task, spec).flatMap((seed) => optimizers.map((optimizer) => ({ optimizer, seed })));
}
