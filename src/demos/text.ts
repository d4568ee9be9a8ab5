/** A demo is a training row with a right reply. Demos are written into the prompt, so that they are exported with it. */

import type { Row } from "../metrics/row.ts";
import { promptOf } from "../task/program.ts";
import type { ProgramStep, Task } from "../task/task.ts";
import { fill, variablesOf } from "../task/template.ts";

export interface Demo {
  /** The row's place in the training split. */
  place: number;
  /** Whether the student wrote the reply. If not, it is made from the row's answer. */
  bootstrapped: boolean;
  text: string;
}

/** Each optimized step's demos, in the order of the steps. */
export type DemoSet = Demo[][];

const OPEN = "<solved_examples>";
const CLOSE = "</solved_examples>";
const BLOCK = new RegExp(String.raw`${OPEN}\n(?:(?!${OPEN}).)*?\n${CLOSE}`, "gs");
const ADVICE = "These were examples only. Reply to the new input in the same form, without the example_reply tags.";

const MARKUP = /<(?=\/?(?:solved_examples|example_input|example_reply)\b|!-- step:)/gi;

/** A row must not add a variable, name a step or close its own tag. */
const inert = (text: string): string => text.replace(MARKUP, "&lt;").replace(/\{(?=\{)/g, "{ ");

const tidy = (text: string): string => text.replace(/\r\n?/g, "\n").trim();

/** All that differs from row to row in the step's request. */
function inputOf(task: Task, { name, role, input = "", model }: ProgramStep, { values, history = [] }: Row): string {
  const message = role === "system" ? input : "";
  const inPrompt = variablesOf(promptOf(task, task.prompt, name)).filter(
    (variable) => Object.hasOwn(values, variable) && !variablesOf(message).includes(variable),
  );
  return [
    ...(model ? [] : history).map(({ role, content }) => `(earlier) ${role}: ${content}`),
    ...inPrompt.map((variable) => `${variable}: ${values[variable]}`),
    fill(message, { ...task.constants, ...values }),
  ].join("\n");
}

/** Nothing for a reply that would have to be altered: the student would copy the alteration. */
export function demoText(task: Task, step: ProgramStep, row: Row, reply: string): string | undefined {
  const [input, said] = [tidy(inputOf(task, step, row)), tidy(reply)];
  if (input === "" || said === "" || inert(said) !== said) return undefined;
  return `<example_input>\n${inert(input)}\n</example_input>\n<example_reply>\n${said}\n</example_reply>`;
}

export const showDemos = (demos: readonly Demo[]): string =>
  demos.length === 0 ? "" : `${OPEN}\n${[...demos.map(({ text }) => text), ADVICE].join("\n\n")}\n${CLOSE}`;

export const STARTS_WITH_ROWS =
  "The starting prompt holds training rows word for word, in <solved_examples>. Any optimizer's winner may keep them, with or without that tag.";

export const hasDemos = (prompt: string): boolean => prompt.search(BLOCK) >= 0;

/** Where the prompt is the user message, it holds the new input, which must come last. */
export function joinDemos({ role }: Pick<ProgramStep, "role">, instruction: string, shown: string): string {
  if (shown === "") return instruction;
  return role === "user" ? `${shown}\n\n${instruction.trim()}` : `${instruction.trim()}\n\n${shown}`;
}

/** The inverse of `joinDemos`. A block that alone holds a variable or a `keep` passage counts as instruction. */
export function splitDemos(prompt: string, keep: readonly string[]): { instruction: string; shown: string } {
  const needed = keep.filter((passage) => prompt.includes(passage));
  const blocks: string[] = [];
  let instruction = prompt;
  for (const block of prompt.match(BLOCK) ?? []) {
    const at = instruction.indexOf(block);
    const rest = `${instruction.slice(0, at).trim()}\n\n${instruction.slice(at + block.length).trim()}`.trim();
    const whole = variablesOf(rest).length === variablesOf(prompt).length && needed.every((one) => rest.includes(one));
    if (!whole || rest === "") continue;
    instruction = rest;
    blocks.push(block);
  }
  return { instruction, shown: blocks.join("\n\n") };
}
