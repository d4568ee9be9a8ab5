import type { ModelSpec } from "../models/model.ts";
import { modelsOf } from "../task/models-of.ts";
import type { Run } from "./run.ts";

type RunModels = Pick<Run, "task" | "search">;

/** The run's reflection model. Undefined if the optimizer uses none, even when the task names one. */
export const reflectionOf = ({ task, search }: RunModels): ModelSpec | undefined =>
  search.usesReflection ? task.reflection : undefined;

/** The models that the run can call. Only these are checked, and only these can cause a GPU to be rented. */
export const modelsOfRun = (run: RunModels): ModelSpec[] => modelsOf({ ...run.task, reflection: reflectionOf(run) });
