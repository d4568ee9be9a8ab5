/** Controls what the reflection model may see and spend. The only rows that it sees are training rows. */

import { uniq } from "es-toolkit";
import { BudgetExhausted, RunError } from "../base/errors.ts";
import { sampleNumber } from "../base/random.ts";
import { withCaller } from "../calls/caller.ts";
import { describeScoring } from "../metrics/describe.ts";
import type { Row } from "../metrics/row.ts";
import { estimateTokens } from "../models/cost.ts";
import { MAX_REPLY_TOKENS, type ModelSpec } from "../models/model.ts";
import type { Run } from "../run/run.ts";
import { promptOfStep, stepsOf, withStepPrompt } from "../task/program.ts";
import type { Task } from "../task/task.ts";
import { variablesOf } from "../task/template.ts";
import type { TaskDescription } from "./prompts/evidence.ts";
import { type Question, type Reflector, roomTokensOf } from "./reflector.ts";
import type { ScreeningRules } from "./screening.ts";

const MAX_LABELS = 100;
const MAX_LABEL_LENGTH = 80;

/**
 * Answers count as labels if they are short and repeat. Other answers are not listed, or prompts would memorize them.
 */
function labelsOf(rows: readonly Row[]): string[] {
  const answers = uniq(rows.map((row) => row.answer));
  const areFew = answers.length <= Math.min(MAX_LABELS, rows.length / 2);
  const labels = answers.filter(
    (answer): answer is string => typeof answer === "string" && answer !== "" && answer.length <= MAX_LABEL_LENGTH,
  );
  return areFew && labels.length === answers.length ? labels.sort() : [];
}

/** Describes the task for rewriting one step's prompt, or describes the whole program if `step` is undefined. */
export function describeTask(task: Task, trainRows: readonly Row[], step?: string): TaskDescription {
  const { name, role, input } =
    stepsOf(task).findLast((programStep) => (step ?? programStep.name) === programStep.name) ?? task;
  const original = promptOfStep(task, task.prompt, name);
  const steps = task.steps?.map((programStep) => ({
    ...programStep,
    variables: variablesOf(promptOfStep(task, task.prompt, programStep.name)),
  }));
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

/** The screening rules for a new prompt for one step of `parent`. `known` are the candidates that it may not repeat. */
export function screeningRulesFor(
  task: Task,
  rows: readonly Row[],
  { parent, step, known }: { parent: string; step: string; known: readonly string[] },
): ScreeningRules {
  const { keep, labels } = describeTask(task, rows, step);
  const sameOtherSteps = known.filter(
    (text) => withStepPrompt(task, text, step, promptOfStep(task, parent, step)) === parent,
  );
  const original = promptOfStep(task, task.prompt, step);
  const feedsLaterStep = step !== stepsOf(task).at(-1)?.name;
  return {
    original,
    known: sameOtherSteps.map((text) => promptOfStep(task, text, step)),
    keep,
    labels,
    rows,
    feedsLaterStep,
  };
}

function specFor(spec: ModelSpec, { system, text, needsLongerReply }: Question): ModelSpec {
  if (!needsLongerReply) return spec;
  const raisedMaxTokens = Math.min(
    2 * spec.maxTokens,
    MAX_REPLY_TOKENS,
    spec.contextTokens - estimateTokens(system + text),
  );
  return { ...spec, maxTokens: Math.max(spec.maxTokens, raisedMaxTokens) };
}

/** Runs `work` with the reflection model. At the cap it returns undefined, and records that reflection has ended. */
export async function withReflector<T>(run: Run, work: (reflector: Reflector) => Promise<T>): Promise<T | undefined> {
  const { reflection, seed } = run.task;
  if (!reflection) throw new RunError("The optimizer needs a reflection model, but the task names none.");
  try {
    return await withCaller(run, { purpose: "reflection" }, (callModel) =>
      work({
        roomTokens: roomTokensOf(reflection),
        ask(question) {
          const { id, tryNumber, system, text, schema } = question;
          const sample = sampleNumber(seed, id, tryNumber);
          const messages = [{ role: "user" as const, content: text }];
          return callModel({ spec: specFor(reflection, question), system, messages, schema, sample }, "reflection");
        },
      }),
    );
  } catch (error) {
    if (!(error instanceof BudgetExhausted)) throw error;
    await run.record("exhausted#reflection", true);
    return undefined;
  }
}
