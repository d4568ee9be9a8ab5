import { RunError } from "../base/errors.ts";
import { searchOf } from "../optimizers/index.ts";
import type { Step } from "../run/state-handler.ts";

/** Runs one of the optimizer's own steps. */
export const search: Step = async (run, input) => {
  const { optimizer } = run.task;
  const steps = await searchOf(optimizer).steps?.();
  const step = steps?.[input.own ?? ""];
  if (!step) throw new RunError(`The optimizer "${optimizer.name}" has no step "${input.own}".`);
  return step(run, input);
};
