import type { ModelSpec } from "../models/model.ts";
import { reflects } from "../optimizers/index.ts";
import { modelsOf } from "../task/models-of.ts";
import type { Task } from "../task/task.ts";

/** Nothing where the optimizer never asks one, even if the task names one. */
export const reflectionOf = (task: Task): ModelSpec | undefined =>
  reflects(task.optimizer) ? task.reflection : undefined;

/** A model that the run never asks is not checked, and no GPU is rented for it. */
export const modelsOfRun = (task: Task): ModelSpec[] => modelsOf({ ...task, reflection: reflectionOf(task) });
