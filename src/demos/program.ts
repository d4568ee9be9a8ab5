/** A program as instructions and demos, which the optimizers choose apart. */
import { promptOf, stepsOf, withPrompt } from "../task/program.ts";
import type { ProgramStep, Task } from "../task/task.ts";
import { type DemoSet, joinDemos, showDemos, splitDemos } from "./text.ts";

export interface OpenStep extends ProgramStep {
  /** The starting prompt, less its demos. */
  instruction: string;
  /** The starting prompt's demos, as they stand in it. */
  shown: string;
}

/** The steps that are not fixed. */
export const openSteps = (task: Task): OpenStep[] =>
  stepsOf(task)
    .filter((step) => !step.fixed)
    .map((step) => ({ ...step, ...splitDemos(promptOf(task, task.prompt, step.name), task.keep) }));

/** The starting prompt, with whichever of each open step's two parts `change` gives. */
export function rebuilt(task: Task, change: (at: number) => Partial<Pick<OpenStep, "instruction" | "shown">>): string {
  return openSteps(task).reduce((text, step, at) => {
    const { instruction = step.instruction, shown = step.shown } = change(at);
    if (instruction === step.instruction && shown === step.shown) return text;
    return withPrompt(task, text, step.name, joinDemos(step, instruction, shown));
  }, task.prompt);
}

/** These demos take the place of any that the starting prompt holds. */
export const withDemos = (task: Task, demos: DemoSet): string =>
  rebuilt(task, (at) => ({ shown: showDemos(demos[at] ?? []) }));
