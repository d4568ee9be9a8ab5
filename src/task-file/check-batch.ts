import { InputError, type Problem } from "../base/errors.ts";
import { modelName } from "../models/model.ts";
import { optimizerOf } from "../optimizers/index.ts";
import { modelsOf, stepModelsOf } from "../task/models-of.ts";
import type { SourceLocation } from "../task/problems.ts";
import type { Task } from "../task/task.ts";

/** `place` is the line of the key. */
export function refuseUnbatchable(task: Task, place: SourceLocation): void {
  if (!task.batch) return;
  const problems: Problem[] = [];
  const refuse = (cause: string, other: string) =>
    problems.push({ ...place, cause, fix: `Remove "batch", or ${other}.` });

  const unbatched = stepModelsOf(task).find(({ provider }) => provider !== "anthropic");
  const hosted = modelsOf(task).find(({ provider }) => provider === "ollama");
  if (unbatched) {
    refuse(
      `"batch" needs Anthropic's Message Batches API, which does not serve ${modelName(unbatched)}.`,
      "use an anthropic/ model",
    );
  } else if (hosted) {
    refuse(`With "batch", the machine that serves ${modelName(hosted)} would wait for hours.`, "use a hosted model");
  }
  if (optimizerOf(task.optimizer).suitsBatches === false) {
    refuse(
      `"batch" does not suit ${task.optimizer.name}, which scores a few rows at a time and would wait hours for each.`,
      "use another optimizer",
    );
  }
  if (problems.length > 0) throw new InputError(problems);
}
