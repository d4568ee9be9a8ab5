/** What the reflection model may see and spend. It is given training rows and nothing else. */

import { uniq } from "es-toolkit";
import { BudgetExhausted, RunError } from "../base/errors.ts";
import { sampleNumber } from "../base/random.ts";
import { withCaller } from "../calls/caller.ts";
import { describeScoring } from "../metrics/describe.ts";
import type { Row } from "../metrics/row.ts";
import { estimateTokens } from "../models/cost.ts";
import { MAX_REPLY_TOKENS, type ModelSpec } from "../models/model.ts";
import type { Run } from "../run/run.ts";
import { promptOf, stepsOf, withPrompt } from "../task/program.ts";
import type { Task } from "../task/task.ts";
import { variablesOf } from "../task/template.ts";
import type { TaskDescription } from "./prompts/evidence.ts";
import { type Question, type Reflector, roomTokensOf } from "./reflector.ts";
import type { Screen } from "./screening.ts";

const MAX_LABELS = 100;
const MAX_LABEL = 80;

/** Answers are labels when they are short and repeat. Other answers must not be listed: they would be learned by heart. */
function labelsOf(rows: readonly Row[]): string[] {
  const answers = uniq(rows.map((row) => row.answer));
  const few = answers.length <= Math.min(MAX_LABELS, rows.length / 2);
  const labels = answers.filter(
    (answer): answer is string => typeof answer === "string" && answer !== "" && answer.length <= MAX_LABEL,
  );
  return few && labels.length === answers.length ? labels.sort() : [];
}

/** For the prompt of one step. With none named, for the program as a whole. */
export function describeTask(task: Task, trainRows: readonly Row[], step?: string): TaskDescription {
  const { name, role, input } = stepsOf(task).findLast((one) => (step ?? one.name) === one.name) ?? task;
  const original = promptOf(task, task.prompt, name);
  const steps = task.steps?.map((one) => ({ ...one, variables: variablesOf(promptOf(task, task.prompt, one.name)) }));
  return {
    role,
    input,
    keep: task.steps ? task.keep.filter((passage) => original.includes(passage)) : task.keep,
    scoring: describeScoring(task, trainRows[0]?.answer),
    variables: variablesOf(original),
    labels: labelsOf(trainRows),
    ...(steps && { program: { steps, editing: step } }),
  };
}

/** For a new prompt for one step of the candidate `parent`. `known` are the candidates that it may not repeat. */
export function screenFor(
  task: Task,
  rows: readonly Row[],
  { parent, step, known }: { parent: string; step: string; known: readonly string[] },
): Screen {
  const { keep, labels } = describeTask(task, rows, step);
  const alike = known.filter((text) => withPrompt(task, text, step, promptOf(task, parent, step)) === parent);
  const original = promptOf(task, task.prompt, step);
  const passesOn = step !== stepsOf(task).at(-1)?.name;
  return { original, known: alike.map((text) => promptOf(task, text, step)), keep, labels, rows, passesOn };
}

function specFor(spec: ModelSpec, { system, text, moreRoom }: Question): ModelSpec {
  if (!moreRoom) return spec;
  const most = Math.min(2 * spec.maxTokens, MAX_REPLY_TOKENS, spec.contextTokens - estimateTokens(system + text));
  return { ...spec, maxTokens: Math.max(spec.maxTokens, most) };
}

/** Gives nothing when the cap has no room for the work, which also ends all further reflection. */
export async function withReflector<T>(run: Run, work: (reflector: Reflector) => Promise<T>): Promise<T | undefined> {
  const { reflection, seed } = run.task;
  if (!reflection) throw new RunError("The optimizer asked a reflection model, and the task names none.");
  try {
    return await withCaller(run, { purpose: "reflection" }, (ask) =>
      work({
        roomTokens: roomTokensOf(reflection),
        ask(question) {
          const { id, attempt, system, text, schema } = question;
          const sample = sampleNumber(seed, id, attempt);
          const messages = [{ role: "user" as const, content: text }];
          return ask({ spec: specFor(reflection, question), system, messages, schema, sample }, "reflection");
        },
      }),
    );
  } catch (error) {
    if (!(error instanceof BudgetExhausted)) throw error;
    await run.record("exhausted#reflection", true);
    return undefined;
  }
}
