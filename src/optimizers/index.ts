import { z } from "zod";
import { RunError } from "../base/errors.ts";
import { minimumCap, type SearchProfile } from "../budget/caps.ts";
import type { Amount } from "../budget/usage.ts";
import type { Snapshot } from "../run/snapshot.ts";
import type { OptimizerSettings } from "../task/optimizer-settings.ts";
import { optimizedSteps } from "../task/program.ts";
import { copro } from "./copro/index.ts";
import { espo } from "./espo/index.ts";
import { fewShot } from "./few-shot/index.ts";
import { gepa, gepaConstrained } from "./gepa/index.ts";
import { mipro } from "./mipro/index.ts";
import type { Optimizer } from "./optimizer.ts";

/** Every optimizer. Within src/, only this file imports from an optimizer's folder. */
export const OPTIMIZERS: readonly Optimizer[] = [espo, gepa, gepaConstrained, copro, mipro, fewShot];

export const OPTIMIZER_NAMES = OPTIMIZERS.flatMap((optimizer) => optimizer.names);

/** The schema of a task file's `optimizer` key. A plain string there is short for `{ name }`. */
export const optimizerSettings = z.discriminatedUnion(
  "name",
  OPTIMIZERS.map((optimizer) => optimizer.settings) as [Optimizer["settings"]],
);

export function optimizerOf({ name }: OptimizerSettings): Optimizer {
  const optimizer = OPTIMIZERS.find(({ names }) => names.includes(name));
  if (!optimizer) throw new RunError(`This release has no optimizer "${name}".`);
  return optimizer;
}

export const usesReflection = (settings: OptimizerSettings): boolean => optimizerOf(settings).usesReflection !== false;

export function searchProfileOf({ task, rows }: Pick<Snapshot, "task" | "rows">): SearchProfile {
  const settings = task.optimizer;
  const optimizer = optimizerOf(settings);
  const searchRows = optimizer.searchRows?.(settings, rows.validation) ?? rows.validation;
  const minimumWork = optimizer.minimumWork?.(settings, { rows, steps: optimizedSteps(task).length });
  return {
    rows: searchRows,
    minimumWork: minimumWork ?? { pairs: searchRows, requests: 1 },
    usesReflection: usesReflection(settings),
  };
}

/** The smallest cap that is allowed for a run of this snapshot. */
export const minimumCapOf = (snapshot: Snapshot): Amount =>
  minimumCap({ ...snapshot, search: searchProfileOf(snapshot) });
