/** Converts between GEPA's form of a candidate (one prompt per optimized step) and the run's form (a single text). */
import { optimizedSteps, promptOf, withPrompt } from "../../task/program.ts";
import type { Task } from "../../task/task.ts";

export const startingPrompts = (task: Task): string[] =>
  optimizedSteps(task).map((step) => promptOf(task, task.prompt, step));

export const textOf = (task: Task, prompts: readonly string[]): string =>
  optimizedSteps(task).reduce((text, step, index) => withPrompt(task, text, step, prompts[index] ?? ""), task.prompt);
