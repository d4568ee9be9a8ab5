/** What calls are expected to cost before any has been measured. */

import { meanBy, sumBy } from "es-toolkit";
import { estimateJudging } from "../budget/judging.ts";
import type { CallCosts } from "../budget/usage.ts";
import type { Row } from "../metrics/row.ts";
import { costOf, estimateTokens, fillerText, worstCaseCost } from "../models/cost.ts";
import type { ModelRequest, ModelSpec } from "../models/model.ts";
import { tokensToCache } from "../models/prompt-cache.ts";
import { MAX_ROWS_PER_QUESTION, roomTokensOf } from "../reflection/reflector.ts";
import { withCachePrefix } from "../task/cache-prefix.ts";
import { promptOf, stepsOf } from "../task/program.ts";
import { stepRequest } from "../task/render.ts";
import type { Task } from "../task/task.ts";

/** How wordy the models are taken to be. */
export interface TokenAssumptions {
  /** Real tokens for each that we count. */
  tokenScale: number;
  /** What the proposals add to the prompt. */
  addedPromptTokens: number;
  /** Words around the answer, which a weak prompt invites. */
  chatterTokens: number;
  thinkingScale: number;
  /** What a reflection reply holds beyond a prompt. */
  proposalTokens: number;
  /** In a request to the reflection model. */
  rowsShown: number;
  /** The share of the student's calls that read a cacheable prompt, where the rest write it. Absent: no cache. */
  cacheHits?: number;
}

export const TYPICAL: TokenAssumptions = {
  tokenScale: 1,
  addedPromptTokens: 0,
  chatterTokens: 40,
  thinkingScale: 1,
  proposalTokens: 300,
  rowsShown: 20,
};

/** A reply of which no gold answer shows the length. */
const OPEN_REPLY_TOKENS = 300;
const STUDENT_THINKING_TOKENS = 300;
const REFLECTION_THINKING_TOKENS = 1500;
/** Our instructions to the reflection model, and the diagnosis that they quote. */
const REFLECTION_FRAME_TOKENS = 1500;

const tokensOf = ({ system = "", messages, schema }: ModelRequest): number =>
  estimateTokens([system, ...messages.map((message) => message.content)].join("\n")) +
  (schema ? estimateTokens(JSON.stringify(schema)) : 0);

/** Each step's requests for the rows, where the earlier steps have written `replyTokens` each. */
function requestsOf(task: Task, rows: readonly Row[], replyTokens: number) {
  const replies: Record<string, string> = {};
  return stepsOf(task).map((step) => {
    const spec = step.model ?? task.student;
    const requests = rows.map((row) =>
      stepRequest(task, step, task.prompt, { ...row, values: { ...row.values, ...replies } }, 0),
    );
    const values = { ...rows[0]?.values, ...replies };
    const first =
      requests[0] && withCachePrefix(requests[0], promptOf(task, task.prompt, step.name), task.constants, values);
    replies[step.name] = fillerText(Math.min(replyTokens, spec.maxTokens));
    return { spec, requests, cacheable: first && !task.batch ? tokensToCache(first, rows.length) : 0 };
  });
}

export function estimateCallCosts(
  task: Task,
  reflection: ModelSpec,
  rows: readonly Row[],
  habits = TYPICAL,
): CallCosts {
  const { cacheHits = 0 } = habits;
  const priced = (spec: ModelSpec, input: number, output: number, thinking: number, cached = 0): number =>
    costOf(spec, {
      input: habits.tokenScale * (input + habits.addedPromptTokens - cached),
      output: Math.min(
        spec.maxTokens,
        habits.tokenScale * output + (spec.thinking === false ? 0 : habits.thinkingScale * thinking),
      ),
      cacheRead: habits.tokenScale * cached * cacheHits,
      cacheWrite: habits.tokenScale * cached * (1 - cacheHits),
    });
  const answerTokens =
    meanBy(rows, (row) => (row.answer === "" ? OPEN_REPLY_TOKENS : estimateTokens(JSON.stringify(row.answer)))) +
    habits.chatterTokens;
  // No gold answer shows how much an earlier step writes, and it may be a word.
  const earlierTokens = habits.chatterTokens === 0 ? 0 : OPEN_REPLY_TOKENS + habits.chatterTokens;
  const steps = requestsOf(task, rows, earlierTokens).map(({ spec, requests, cacheable }, at, all) => ({
    spec,
    cached: habits.cacheHits === undefined ? 0 : cacheable,
    input: meanBy(requests, tokensOf),
    output: at === all.length - 1 ? answerTokens : earlierTokens,
  }));
  const requestTokens = sumBy(steps, ({ input }) => input);
  const startingPromptTokens = estimateTokens(task.prompt);

  const rowTokens = Math.max(0, requestTokens - startingPromptTokens) + answerTokens;
  const inputWith = (shownRows: number) =>
    Math.min(REFLECTION_FRAME_TOKENS + startingPromptTokens + shownRows * rowTokens, roomTokensOf(reflection));
  const reflectionOutput = 2 * startingPromptTokens + habits.proposalTokens;
  // The longest request is a diagnosis with every row wrong.
  const content = fillerText(inputWith(Math.min(rows.length, MAX_ROWS_PER_QUESTION)));

  return {
    student: sumBy(steps, ({ spec, input, output, cached }) =>
      priced(spec, input, output, STUDENT_THINKING_TOKENS, cached),
    ),
    studentWorst: requestsOf(task, rows, Number.POSITIVE_INFINITY)
      .flatMap(({ requests }) => requests)
      .reduce((worst, request) => Math.max(worst, worstCaseCost(request)), 0),
    reflection: priced(
      reflection,
      inputWith(Math.min(rows.length, habits.rowsShown)),
      reflectionOutput,
      REFLECTION_THINKING_TOKENS,
    ),
    reflectionWorst: worstCaseCost({ spec: reflection, messages: [{ role: "user", content }], sample: 0 }),
    ...estimateJudging(task, rows, answerTokens, earlierTokens),
  };
}
