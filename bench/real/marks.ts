/** One prompt on some rows, with the requests and the metric of an espo run. */
import pLimit from "p-limit";
import type { Ask } from "../../src/calls/caller.ts";
import { type Grade, grade } from "../../src/metrics/grade.ts";
import { runProgram } from "../../src/scoring/program-student.ts";
import type { Row, Task } from "../../src/task/task.ts";

export interface Marked extends Grade {
  row: Row;
  /** The user message. */
  input: string;
  reply: string;
}

export function markRows(task: Task, prompt: string, rows: readonly Row[], ask: Ask): Promise<Marked[]> {
  return pLimit(task.concurrency).map(rows, async (row) => {
    const { request, reply } = (await runProgram(task, prompt, row, ask, { sample: 0, isProposal: true })).last;
    return { ...grade(task, row, reply), row, input: request.messages.at(-1)?.content ?? "", reply: reply.text };
  });
}
