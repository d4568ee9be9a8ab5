/** Splits each step's prompt into an instruction and demos, so that an optimizer can choose them separately. */
import { promptOfStep, stepsOf, withStepPrompt } from "../task/program.ts";
import type { ProgramStep, Task } from "../task/task.ts";
import { type DemoSet, joinDemos, showDemos, splitDemos } from "./text.ts";

export interface SplitStep extends ProgramStep {
  /** The step's starting prompt without its demos. */
  instruction: string;
  /** The text of the demos in the step's starting prompt. */
  shown: string;
}

/** The steps that may be optimized (those not marked `fixed`), each split into instruction and demos. */
export const splitOptimizedSteps = (task: Task): SplitStep[] =>
  stepsOf(task)
    .filter((step) => !step.fixed)
    .map((step) => ({ ...step, ...splitDemos(promptOfStep(task, task.prompt, step.name), task.keep) }));

/** Returns the starting prompt with each optimized step's instruction or demos replaced by what `change` returns. */
export function rebuildPrompt(
  task: Task,
  change: (stepIndex: number) => Partial<Pick<SplitStep, "instruction" | "shown">>,
): string {
  return splitOptimizedSteps(task).reduce((text, step, stepIndex) => {
    const { instruction = step.instruction, shown = step.shown } = change(stepIndex);
    if (instruction === step.instruction && shown === step.shown) return text;
    return withStepPrompt(task, text, step.name, joinDemos(step, instruction, shown));
  }, task.prompt);
}

/** Returns the starting prompt with these demos, which replace any that it already holds. */
export const withDemos = (task: Task, demos: DemoSet): string =>
  rebuildPrompt(task, (stepIndex) => ({ shown: showDemos(demos[stepIndex] ?? []) }));
