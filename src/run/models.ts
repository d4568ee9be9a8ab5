import type { ModelSpec } from "../models/model.ts";
import { modelsOf } from "../task/models-of.ts";
import type { Run } from "./run.ts";

type RunModels = Pick<Run, "task" | "search">;

/** Undefined where the optimizer uses no reflection model, even if the task names one. */
export const reflectionOf = ({ task, search }: RunModels): ModelSpec | undefined =>
  search.usesReflection ? task.reflection : undefined;

/** Only these models are checked, and only they can cause a GPU to be rented. */
export const modelsOfRun = (run: RunModels): ModelSpec[] => modelsOf({ ...run.task, reflection: reflectionOf(run) });
