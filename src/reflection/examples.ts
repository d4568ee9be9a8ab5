/** Training rows with the student's whole replies, as reflection reads them. */
import { partition, pick } from "es-toolkit";
import { ownReplyKey, type StoredReply } from "../budget/replies.ts";
import { isError } from "../metrics/grade.ts";
import type { Row } from "../metrics/row.ts";
import type { Run } from "../run/run.ts";
import { outputOf } from "../scoring/program-student.ts";
import { type RowScore, readCompleteScores } from "../scoring/scores.ts";
import { promptOf, stepsOf } from "../task/program.ts";
import { variablesOf } from "../task/template.ts";
import type { Example, StepTrace } from "./prompts/evidence.ts";

export interface ScoredExample {
  /** The row's place in the training split. */
  index: number;
  row: Row;
  score: RowScore;
}

export async function examplesOf({ ports, ref, task }: Run, scored: readonly ScoredExample[]): Promise<Example[]> {
  const keys = scored.flatMap(({ score }) => [...(score.earlierKeys ?? []), score.requestKey]);
  const stored = await ports.records.getMany<StoredReply>(keys.map((key) => ownReplyKey(ref.runId, key)));
  const replies = new Map(keys.map((key, at) => [key, stored[at]?.reply]));

  function traceOf(row: Row, { earlierKeys = [], requestKey }: RowScore): StepTrace[] {
    const values = { ...row.values };
    return stepsOf(task)
      .slice(0, earlierKeys.length + 1)
      .map(({ name, input = "" }, at) => {
        const reply = replies.get(earlierKeys[at] ?? requestKey);
        const read = pick(values, variablesOf(`${promptOf(task, task.prompt, name)}\n${input}`));
        values[name] = (reply && outputOf(reply)) ?? "";
        return { step: name, values: read, reply: reply?.text ?? "" };
      });
  }

  return scored.map(({ index, row, score }) => ({
    index,
    row,
    reply: replies.get(score.requestKey)?.text ?? "",
    feedback: score.feedback,
    ...(task.steps && { trace: traceOf(row, score) }),
  }));
}

/** How a candidate did on the training rows. Nothing if it is not fully scored. */
export async function readExamples(
  run: Run,
  candidate: string,
  trainRows: readonly Row[],
): Promise<{ errors: Example[]; successes: Example[] } | undefined> {
  const scores = await readCompleteScores(run, "train", candidate);
  if (!scores) return undefined;
  const scored = trainRows.flatMap((row, index) => (scores[index] ? [{ index, row, score: scores[index] }] : []));
  const examples = await examplesOf(run, scored);
  const [errors, successes] = partition(examples, ({ index }) => isError(run.task.metric, scores[index]?.score ?? 0));
  return { errors, successes };
}
