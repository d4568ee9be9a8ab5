/** What judges add to the price of a score. */
import { mean, meanBy, sumBy } from "es-toolkit";
import { judgeRequest } from "../metrics/judge.ts";
import { judgesOf } from "../metrics/metrics.ts";
import type { JudgeSpec } from "../metrics/outside.ts";
import type { Row } from "../metrics/row.ts";
import { costOf, estimateTokens, fillerText, worstCaseCost } from "../models/cost.ts";
import { stepsOf } from "../task/program.ts";
import type { Task } from "../task/task.ts";
import type { Amount, CallCosts } from "./usage.ts";

const REASON_TOKENS = 120;
const THINKING_TOKENS = 500;
const SCHEMA_TOKENS = 200;
const ROWS_SAMPLED = 200;
/** The share of a test's judge calls that is kept for second tries. */
const SPARE_CALLS = 0.1;

/** Nothing for a task with no judge. `replyTokens` is how long the student's replies are expected to be, and `earlierTokens` an earlier step's. */
export function estimateJudging(
  { metric, constants, student }: Task,
  rows: readonly Row[],
  replyTokens: number,
  earlierTokens = replyTokens,
): Pick<CallCosts, "judge" | "judgeWorst"> {
  const judges = judgesOf(metric);
  if (judges.length === 0) return {};
  const gradedTokens = ({ step }: JudgeSpec) => (step === undefined ? replyTokens : earlierTokens);
  const judge = sumBy(judges, (spec) => {
    const framing = meanBy(rows.slice(0, ROWS_SAMPLED), (row) => {
      const { system, messages } = judgeRequest(spec, row, constants, "");
      return estimateTokens(`${system}${messages[0]?.content}`);
    });
    const { thinking, maxTokens } = spec.model;
    const output = Math.min(maxTokens, REASON_TOKENS + (thinking === false ? 0 : THINKING_TOKENS));
    return costOf(spec.model, {
      input: framing + gradedTokens(spec) + SCHEMA_TOKENS,
      output,
      cacheRead: 0,
      cacheWrite: 0,
    });
  });
  const longReply = (spec: JudgeSpec) => fillerText(Math.min(2 * gradedTokens(spec), student.maxTokens));
  const judgeWorst = judges
    .flatMap((spec) => rows.map((row) => worstCaseCost(judgeRequest(spec, row, constants, longReply(spec)))))
    .reduce((a, b) => Math.max(a, b), 0);
  return { judge, judgeWorst };
}

export const judgeCallsPerScore = (task: Task): number => judgesOf(task.metric).length;

/** A call for each step, and the judging. */
export const oneScore = (task: Task, costs: CallCosts): Amount => ({
  usd: costs.student + (costs.judge ?? 0),
  calls: stepsOf(task).length + judgeCallsPerScore(task),
});

/** The most that the cap holds for one call while it scores. */
export const worstScoringCall = (costs: CallCosts): number => Math.max(costs.studentWorst, costs.judgeWorst ?? 0);

export const spareJudgeCalls = (task: Task, pairs: number): number =>
  Math.ceil(SPARE_CALLS * pairs * task.optimizer.samples * judgeCallsPerScore(task));

/** From the replies that reached a judge, if any did: a better prompt's replies all will. */
export function measuredJudging(scores: readonly { judgeUsd?: number }[]): number | undefined {
  const costs = scores.flatMap(({ judgeUsd }) => judgeUsd ?? []);
  return costs.length > 0 ? mean(costs) : undefined;
}
