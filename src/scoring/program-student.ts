import type { Ask } from "../calls/caller.ts";
import { withoutThinking } from "../metrics/extract.ts";
import { ContextOverflow, type ModelRequest, type Reply } from "../models/model.ts";
import { withSharedStart } from "../task/cache-prefix.ts";
import { promptOf, stepsOf } from "../task/program.ts";
import { stepRequest } from "../task/render.ts";
import type { Row, Task } from "../task/task.ts";

export interface StepCall {
  step: string;
  request: ModelRequest;
  reply: Reply;
}

/** A proposal that leaves a row no room is wrong on it, as if its reply had been cut off before the first word. */
const NO_ROOM: Reply = {
  text: "",
  stop: "cut-off",
  tokens: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  latencyMs: 0,
};

/** What later steps read of a reply. Nothing, where it was refused, cut off or empty. */
export const outputOf = ({ text, stop }: Pick<Reply, "text" | "stop">): string | undefined =>
  (stop === "complete" && withoutThinking(text)?.trim()) || undefined;

export const outputsOf = (calls: readonly StepCall[]): Record<string, string> =>
  Object.fromEntries(calls.map(({ step, reply }) => [step, outputOf(reply) ?? ""]));

/** The student's calls for one row, in order. A step with no output is the last. */
export async function runProgram(
  task: Task,
  text: string,
  row: Row,
  ask: Ask,
  { sample, isProposal }: { sample: number; isProposal: boolean },
): Promise<{ calls: StepCall[]; last: StepCall }> {
  const steps = stepsOf(task);
  const calls: StepCall[] = [];
  const values = { ...row.values };
  for (const step of steps) {
    const isLast = step === steps.at(-1);
    const rendered = stepRequest(task, step, text, { ...row, values }, sample);
    const request = withSharedStart(rendered, promptOf(task, text, step.name), task.constants, values);
    const reply = await ask(request, "student").catch((error: unknown) => {
      if (!(error instanceof ContextOverflow)) throw error;
      // The user's own prompt meets the same rows, and raises this error if the row is at fault.
      if (isProposal) return NO_ROOM;
      const reader = task.steps ? `the step "${step.name}"` : "the student";
      throw new ContextOverflow(`${row.source}: With its prompt, this row is too long for ${reader}. ${error.message}`);
    });
    const last = { step: step.name, request, reply };
    calls.push(last);
    const output = outputOf(reply);
    if (isLast || output === undefined) return { calls, last };
    values[step.name] = output;
  }
  throw new Error("A program has at least one step.");
}
