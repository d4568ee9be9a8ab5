import { InputError, type Problem, type SourceLocation } from "../base/errors.ts";
import { modelName } from "../models/model.ts";
import { optimizerOf } from "../optimizers/index.ts";
import { modelsOf, stepModelsOf } from "../task/models-of.ts";
import type { Task } from "../task/task.ts";

/** Throws if the task sets `batch` but its models or optimizer cannot use batches. `location` is that key's line. */
export function checkBatchSupport(task: Task, location: SourceLocation): void {
  if (!task.batch) return;
  const problems: Problem[] = [];
  const addProblem = (cause: string, alternative: string) =>
    problems.push({ ...location, cause, fix: `Remove "batch", or ${alternative}.` });

  const unsupported = stepModelsOf(task).find(({ provider }) => provider !== "anthropic");
  const selfHosted = modelsOf(task).find(({ provider }) => provider === "ollama");
  if (unsupported) {
    addProblem(
      `"batch" needs Anthropic's Message Batches API, which does not serve ${modelName(unsupported)}.`,
      "use an anthropic/ model",
    );
  } else if (selfHosted) {
    addProblem(
      `With "batch", the machine that serves ${modelName(selfHosted)} would wait for hours.`,
      "use a hosted model",
    );
  }
  if (optimizerOf(task.optimizer).suitsBatches === false) {
    addProblem(
      `"batch" does not suit ${task.optimizer.name}, which scores a few rows at a time and would wait hours for each.`,
      "use another optimizer",
    );
  }
  if (problems.length > 0) throw new InputError(problems);
}
