import { isEqual, omit } from "es-toolkit";
import { judgesOf } from "../metrics/metrics.ts";
import { type ModelSpec, modelName } from "../models/model.ts";
import { type ModelRole, modelSettings, resolveModel } from "../models/settings.ts";
import { OPTIMIZERS, optimizerOf } from "../optimizers/index.ts";
import type { Task } from "../task/task.ts";
import type { Trial } from "../task/trial.ts";
import { FLAGS, type TaskSettings } from "./settings.ts";

function writtenModel(role: ModelRole, { fromFile }: TaskSettings): ModelSpec | undefined {
  const setting = modelSettings.safeParse(fromFile[role]).data;
  const resolved = setting && resolveModel(setting, role);
  return resolved && "spec" in resolved ? resolved.spec : undefined;
}

const sentPartOf = (spec?: ModelSpec) => spec && omit(spec, ["price", "timeoutSeconds"]);

/** A task file that names no such model leaves the choice to the flag. */
const replacesModel = (role: ModelRole, settings: TaskSettings, task: Task): boolean =>
  settings.fromFile[role] != null && !isEqual(sentPartOf(writtenModel(role, settings)), sentPartOf(task[role]));

/** A judge with no model of its own uses the reflection model. */
const reflectionJudges = ({ metric, reflection }: Task): boolean =>
  judgesOf(metric).some(({ model }) => reflection && modelName(model) === modelName(reflection));

/** Whether the optimizer puts training rows in the prompt, although the task file's does not. */
function addsDemos({ fromFile: { optimizer } }: TaskSettings, task: Task): boolean {
  const written = OPTIMIZERS.find(({ names }) => names.includes(Object(optimizer).name ?? optimizer));
  return optimizerOf(task.optimizer).demoCost !== undefined && written?.demoCost === undefined;
}

/** Returns undefined unless a flag changes the request or its scoring. Other flags only steer the search. */
export function trialOf(settings: TaskSettings, task: Task): Trial | undefined {
  const flags = [
    replacesModel("student", settings, task) && FLAGS.student,
    replacesModel("reflection", settings, task) && reflectionJudges(task) && FLAGS.reflection,
    addsDemos(settings, task) && FLAGS.optimizer,
  ].filter((flag) => flag !== false);
  if (flags.length === 0) return undefined;
  return { flags, student: flags.includes(FLAGS.student) ? writtenModel("student", settings) : task.student };
}
