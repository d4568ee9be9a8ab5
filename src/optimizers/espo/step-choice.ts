/** Chooses which step of a program a proposal changes. The paper optimizes one prompt, so these rules are our own. */
import { sumBy } from "es-toolkit";
import type { ErrorPattern } from "../../run/diagnosis.ts";
import { optimizedSteps, promptOfStep, withStepPrompt } from "../../task/program.ts";
import { isDuplicatePrompt } from "../../task/prompt-text.ts";
import type { Task } from "../../task/task.ts";
import type { UnnumberedJob } from "./jobs.ts";

/** The steps that the patterns blame, most errors first. If none is blamed, returns every optimized step. */
export function stepsAtFault(task: Task, patterns: readonly ErrorPattern[]): string[] {
  const errorsOf = (name: string) => sumBy(patterns, ({ step, members }) => (step === name ? members.length : 0));
  const blamed = optimizedSteps(task).filter((name) => errorsOf(name) > 0);
  return blamed.length > 0 ? blamed.sort((a, b) => errorsOf(b) - errorsOf(a)) : optimizedSteps(task);
}

/** Assigns steps to the jobs round-robin, so that a strategy's two instructions go to different steps. */
export const assignSteps = <Job extends UnnumberedJob>(jobs: readonly Job[], steps: readonly string[]): Job[] =>
  jobs.map((job, index) => ({ ...job, step: steps[index % steps.length] }));

/**
 * Crosses two programs. `text` is the leader, with the steps that only the partner changed copied in. `step` is a step
 * whose two prompts the reflection model should combine: the first that both parents changed differently or, if `text`
 * is already `known`, the first on which they differ. If neither applies, `step` is undefined and `text` is the
 * finished child.
 */
export function crossPrograms(
  task: Task,
  [leader, partner]: readonly [string, string],
  known: readonly string[],
): { text: string; step?: string } {
  const agree = (a: string, b: string, step: string) => promptOfStep(task, a, step) === promptOfStep(task, b, step);
  const differing = optimizedSteps(task).filter((step) => !agree(leader, partner, step));
  const text = differing
    .filter((step) => agree(leader, task.prompt, step))
    .reduce((text, step) => withStepPrompt(task, text, step, promptOfStep(task, partner, step)), leader);
  const changedByBoth = differing.find(
    (step) => !agree(leader, task.prompt, step) && !agree(partner, task.prompt, step),
  );
  if (changedByBoth !== undefined) return { text, step: changedByBoth };
  return isDuplicatePrompt(text, known) ? { text: leader, step: differing[0] } : { text };
}
