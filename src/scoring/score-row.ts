import { mean, meanBy, range, sumBy } from "es-toolkit";
import type { Ask } from "../calls/caller.ts";
import { findAnswer, grade } from "../metrics/grade.ts";
import { partsOf, usesGold } from "../metrics/metrics.ts";
import { labelsFor } from "../metrics/set-score.ts";
import { uncachedCost } from "../models/cost.ts";
import { requestKey } from "../models/request-key.ts";
import { stepsOf } from "../task/program.ts";
import type { Row, Task } from "../task/task.ts";
import { outsideMarks, type Scorer } from "./external-graders.ts";
import { outputsOf, runProgram } from "./program-student.ts";
import type { RowScore } from "./scores.ts";

export async function scoreRow(
  task: Task,
  prompt: string,
  row: Row,
  ask: Ask,
  scorer: Scorer,
  { isProposal = false } = {},
): Promise<RowScore> {
  const samples: RowScore[] = [];
  const judgeCosts: number[] = [];
  for (const sample of range(task.optimizer.samples)) {
    const { calls, last } = await runProgram(task, prompt, row, ask, { sample, isProposal });
    const { request, reply } = last;
    const found = partsOf(task.metric).every(usesGold) ? undefined : findAnswer(task, row, reply);
    const steps = task.steps && { steps: outputsOf(calls) };
    const outside =
      found && "reply" in found ? await outsideMarks(task, row, { ...found, ...steps }, ask, scorer) : undefined;
    if (outside) judgeCosts.push(outside.judgeUsd);
    const call = {
      requestKey: requestKey(request),
      ...(calls.length > 1 && { earlierKeys: calls.slice(0, -1).map((call) => requestKey(call.request)) }),
      usd: sumBy(calls, (call) => uncachedCost(call.request.spec, call.reply.tokens)),
      latencyMs: sumBy(calls, (call) => call.reply.latencyMs),
    };
    const graded = grade(task, row, reply, outside?.marks);
    if (calls.length < stepsOf(task).length) {
      graded.feedback = `The program ended at the step "${last.step}". ${graded.feedback}`;
    }
    samples.push({ ...graded, ...call });
  }
  return {
    ...samples.reduce((lowest, sample) => (sample.score < lowest.score ? sample : lowest)),
    score: meanBy(samples, (sample) => sample.score),
    usd: meanBy(samples, (sample) => sample.usd),
    latencyMs: meanBy(samples, (sample) => sample.latencyMs),
    ...labelsFor(task.metric, row.answer, samples),
    ...(judgeCosts.length > 0 && { judgeUsd: mean(judgeCosts) }),
  };
}
