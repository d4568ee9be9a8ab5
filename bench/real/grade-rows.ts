/** Grades one prompt on some rows, with the same requests and metric as an espo run. */
import pLimit from "p-limit";
import type { CallModel } from "../../src/calls/caller.ts";
import { type Grade, grade } from "../../src/metrics/grade.ts";
import type { Row } from "../../src/metrics/row.ts";
import { studentOf } from "../../src/scoring/program-student.ts";
import type { Task } from "../../src/task/task.ts";

export interface GradedRow extends Grade {
  row: Row;
  /** The user message. */
  input: string;
  reply: string;
}

export function gradePromptOnRows(
  task: Task,
  prompt: string,
  rows: readonly Row[],
  callModel: CallModel,
): Promise<GradedRow[]> {
  return pLimit(task.concurrency).map(rows, async (row) => {
    const { reply, trace } = await studentOf(task)({ prompt, row, sample: 0, isProposal: true }, callModel);
    return {
      ...grade(task, row, reply),
      row,
      input: trace.at(-1)?.request.messages.at(-1)?.content ?? "",
      reply: reply.text,
    };
  });
}
