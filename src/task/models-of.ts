import { judgesOf } from "../metrics/metrics.ts";
import type { ModelSpec } from "../models/model.ts";
import type { SourceLocation } from "./problems.ts";
import { stepsOf } from "./program.ts";
import type { SettingLocations, Task } from "./task.ts";

/** The model of each step, in order. */
export const stepModelsOf = (task: Task): ModelSpec[] => stepsOf(task).map(({ model }) => model ?? task.student);

/** Every model that a task may call: the student, the steps' own, the reflection model and the judges. One model may come twice. */
export function modelsOf({ student, steps = [], reflection, metric }: Task): ModelSpec[] {
  const judges = judgesOf(metric).map((judge) => judge.model);
  return [student, ...steps.flatMap(({ model }) => model ?? []), ...(reflection ? [reflection] : []), ...judges];
}

/** Where the user named one of `modelsOf(task)`. */
export function locationOfModel(task: Task, places: SettingLocations, spec: ModelSpec): SourceLocation {
  if (spec === task.student) return places.student;
  if (spec === task.reflection) return places.reflection;
  return places.stepModels?.[task.steps?.findIndex(({ model }) => model === spec) ?? -1] ?? places.metric;
}
