/** Which training rows can be demos, and how many of them a prompt has room for. */
import { memoize } from "es-toolkit";
import type { Row } from "../metrics/row.ts";
import { estimateTokens } from "../models/cost.ts";
import { intBetween } from "../task/optimizer-settings.ts";
import { stepsOf } from "../task/program.ts";
import type { Task } from "../task/task.ts";
import { variablesOf } from "../task/template.ts";
import { labelledReply } from "./labelled.ts";
import { type OpenStep, openSteps } from "./program.ts";
import { type Demo, demoText } from "./text.ts";

/** Of the training split, which is stored in a seeded order. */
export const MAX_POOL_ROWS = 1000;

export interface DemoSettings {
  bootstrapped: number;
  labelled: number;
  demoTokens: number;
}

export const demoSettings = (labelled: number) => ({
  bootstrapped: intBetween(0, 32)
    .default(4)
    .describe("The most demos whose reply the student wrote and the metric passed."),
  labelled: intBetween(0, 64)
    .default(labelled)
    .describe("Rows with their own answer fill the demos up to this many in all."),
  demoTokens: intBetween(100, 100_000).default(8000).describe("The most tokens that one step's demos add to a call."),
});

export interface StepPool {
  step: OpenStep;
  roomTokens: number;
  /** Nothing where it cannot be shown as it is, or would take over half of the room. A row is never cut. */
  demoOf(place: number, row: Row, reply: string): Demo | undefined;
  labelled(place: number): Demo | undefined;
}

/** Demos take at most half of what the longest row leaves of the student's context. */
function roomIn(task: Task, rows: readonly Row[], { instruction, input = "", model = task.student }: OpenStep): number {
  const textOf = ({ values, history = [] }: Row) => [...Object.values(values), ...history.map((one) => one.content)];
  const longest = Math.max(0, ...rows.map((row) => estimateTokens(textOf(row).join("\n"))));
  return (model.contextTokens - model.maxTokens - estimateTokens(instruction + input) - longest) / 2;
}

export function poolsOf(task: Task, rows: readonly Row[], { demoTokens }: DemoSettings): StepPool[] {
  const names = task.steps?.map(({ name }) => name) ?? [];
  return openSteps(task).map((step) => {
    const roomTokens = Math.max(0, Math.min(demoTokens, roomIn(task, rows, step)));
    const demoOf = (place: number, row: Row, reply: string) => {
      const text = demoText(task, step, row, reply);
      return text && estimateTokens(text) <= roomTokens / 2 ? { place, bootstrapped: true, text } : undefined;
    };
    // A row gives the last step's reply alone, and no input that an earlier step writes.
    const rowsSuffice =
      step.name === stepsOf(task).at(-1)?.name &&
      !variablesOf(`${step.instruction}\n${step.input ?? ""}`).some((name) => names.includes(name));
    const labelled = memoize((place: number) => {
      const row = rows[place];
      const reply = rowsSuffice && row && labelledReply(task, row);
      const demo = reply ? demoOf(place, row, reply) : undefined;
      return demo && { ...demo, bootstrapped: false };
    });
    return { step, roomTokens, demoOf, labelled };
  });
}

/** The bootstrapped demos, and then labelled ones from `places` until there are `total`. What does not fit is passed over. */
export function filledUp(pool: StepPool, bootstrapped: readonly Demo[], places: readonly number[], total: number) {
  const demos: Demo[] = [];
  let left = pool.roomTokens;
  const add = (demo: Demo | undefined) => {
    if (!demo || demos.some(({ place }) => place === demo.place)) return;
    const tokens = estimateTokens(demo.text);
    if (tokens > left) return;
    left -= tokens;
    demos.push(demo);
  };
  bootstrapped.forEach(add);
  for (const place of places) if (demos.length < total) add(pool.labelled(place));
  return demos;
}
