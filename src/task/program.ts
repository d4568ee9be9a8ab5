/**
 * A candidate is one text, so that it can be stored, compared, shown and saved alike for any task. With one step, the text
 * is the prompt. With several, each step's prompt follows a line that names the step.
 */
import { RunError } from "../base/errors.ts";
import type { ProgramStep, Task } from "./task.ts";
import { variablesOf } from "./template.ts";

export type Program = Pick<Task, "role" | "input" | "steps">;

export const ONLY_STEP = "main";

const HEADING = /^<!-- step: ([^\n]*?) -->$/gm;

export const hasStepHeading = (prompt: string): boolean => prompt.search(HEADING) >= 0;

export const stepsOf = ({ steps, role, input }: Program): ProgramStep[] => steps ?? [{ name: ONLY_STEP, role, input }];

/** The names of the steps that an optimizer may change. */
export const optimizedSteps = (program: Program): string[] =>
  stepsOf(program).flatMap(({ name, fixed }) => (fixed ? [] : [name]));

/** A heading inside a prompt, which a demo's row could bring, is indented so that it starts no step. */
export const joinSteps = (prompts: Iterable<readonly [step: string, prompt: string]>): string =>
  Array.from(prompts, ([step, prompt]) => `<!-- step: ${step} -->\n${prompt.replace(HEADING, " $&")}`).join("\n\n");

/** The inverse of `joinSteps`. */
export function splitSteps(text: string): Map<string, string> {
  const [, ...parts] = `${text}\n\n`.split(HEADING);
  const prompts = new Map<string, string>();
  for (let at = 0; at < parts.length; at += 2) {
    prompts.set(parts[at] ?? "", (parts[at + 1] ?? "").replace(/^\n/, "").replace(/\n\n?$/, ""));
  }
  return prompts;
}

export function promptOf(program: Program, text: string, step: string): string {
  const prompt = program.steps ? splitSteps(text).get(step) : text;
  if (prompt === undefined) throw new RunError(`The program has no prompt for its step "${step}".`);
  return prompt;
}

export interface StepPrompt {
  name: string;
  prompt: string;
}

export const stepPrompts = (program: Program, text: string): StepPrompt[] =>
  stepsOf(program).map(({ name }) => ({ name, prompt: promptOf(program, text, name) }));

/** What the models are sent of a candidate. */
export const withoutHeadings = (text: string): string =>
  text.search(HEADING) === 0 ? [...splitSteps(text).values()].join("") : text;

/** The variables of `prompt` that the task's own prompt and input for that step do not have, and so nothing may fill. */
export function unfilledIn(task: Program & Pick<Task, "prompt">, step: ProgramStep, prompt: string): string[] {
  const filled = variablesOf(`${promptOf(task, task.prompt, step.name)}\n${step.input ?? ""}`);
  return variablesOf(prompt).filter((name) => !filled.includes(name));
}

/** The candidate `text`, with another prompt for one step. */
export const withPrompt = (program: Program, text: string, step: string, prompt: string): string =>
  program.steps ? joinSteps(splitSteps(text).set(step, prompt)) : prompt;
