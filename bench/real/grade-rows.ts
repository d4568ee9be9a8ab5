/** Grades one prompt on some rows, with the same requests and metric as an espo run. */
import pLimit from "p-limit";
import type { CallModel } from "../../src/calls/caller.ts";
import { findAnswer, type Grade, grade } from "../../src/metrics/grade.ts";
import type { Row } from "../../src/metrics/row.ts";
import { externalScores, type ScoringContext } from "../../src/scoring/external-graders.ts";
import { studentOf } from "../../src/scoring/program-student.ts";
import type { Task } from "../../src/task/task.ts";

export interface GradedRow extends Grade {
  row: Row;
  /** The user message. */
  input: string;
  reply: string;
}

/** Only a task with a custom metric needs `context`. */
export function gradePromptOnRows(
  task: Task,
  prompt: string,
  rows: readonly Row[],
  callModel: CallModel,
  context?: ScoringContext,
): Promise<GradedRow[]> {
  return pLimit(task.concurrency).map(rows, async (row) => {
    const { reply, trace } = await studentOf(task)({ prompt, row, sample: 0, isProposal: true }, callModel);
    const found = findAnswer(task, row, reply);
    const external =
      context && !("outcome" in found) ? await externalScores(task, row, found, callModel, context) : undefined;
    return {
      ...grade(task, row, reply, external?.results),
      row,
      input: trace.at(-1)?.request.messages.at(-1)?.content ?? "",
      reply: reply.text,
    };
  });
}
