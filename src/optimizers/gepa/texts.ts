/** GEPA holds a candidate as one prompt for each optimized step. The rest of the run holds it as one text. */
import { optimizedSteps, promptOf, withPrompt } from "../../task/program.ts";
import type { Task } from "../../task/task.ts";

export const startingPrompts = (task: Task): string[] =>
  optimizedSteps(task).map((step) => promptOf(task, task.prompt, step));

export const textOf = (task: Task, prompts: readonly string[]): string =>
  optimizedSteps(task).reduce((text, step, at) => withPrompt(task, text, step, prompts[at] ?? ""), task.prompt);
