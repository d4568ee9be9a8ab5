/** Converts between GEPA's form of a candidate (one prompt per optimized step) and the run's form (a single text). */
import { optimizedSteps, promptOfStep, withStepPrompt } from "../../task/program.ts";
import type { Task } from "../../task/task.ts";

export const startingPrompts = (task: Task): string[] =>
  optimizedSteps(task).map((step) => promptOfStep(task, task.prompt, step));

export const candidateTextOf = (task: Task, prompts: readonly string[]): string =>
  optimizedSteps(task).reduce(
    (text, step, index) => withStepPrompt(task, text, step, prompts[index] ?? ""),
    task.prompt,
  );
