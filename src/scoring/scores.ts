/** Scores are stored in blocks of consecutive rows, and addressed by the row's index in its split. */

import type { Grade } from "../metrics/grade.ts";
import type { RowLabels } from "../metrics/set-score.ts";
import type { Run } from "../run/run.ts";
import { runKey, runPartition } from "../store/keys.ts";
import type { RowSet } from "../task/task.ts";

/** With several samples, `score`, `usd` and `latencyMs` are means. Most other fields are from the worst sample. */
export interface RowScore extends Grade {
  requestKey: string;
  /** In a program, the request keys of the steps before the one in `requestKey`. */
  earlierKeys?: string[];
  /** What the student's calls cost without prompt caching, whether this run paid for the replies or reused them. */
  usd: number;
  latencyMs: number;
  /** The cost of judging a reply, which `usd` does not include. Absent if no reply was judged. */
  judgeUsd?: number;
  /** The expected and predicted labels. Set only when the metric is macro-F1. */
  labels?: RowLabels;
}

interface ScoreBlock {
  from: number;
  scores: RowScore[];
}

export async function writeScores(run: Run, split: RowSet, candidate: string, block: ScoreBlock): Promise<void> {
  if (block.scores.length === 0) return;
  const key = runKey(run.ref.runId, "scores", split, candidate, block.from, block.scores.length);
  await run.ports.records.put(key, block, { ifRevision: null });
}

/** One entry for each of the split's first `rows` rows: undefined where there is no score yet. */
export async function readScores(
  run: Run,
  split: RowSet,
  candidate: string,
  rows = run.snapshot.rows[split],
): Promise<(RowScore | undefined)[]> {
  const blocks = await run.ports.records.query<ScoreBlock>(
    runPartition(run.ref.runId),
    `scores#${split}#${candidate}#`,
  );
  const scores = new Array<RowScore | undefined>(rows).fill(undefined);
  for (const { value } of blocks) {
    for (const [offset, score] of value.scores.entries()) {
      if (value.from + offset < rows) scores[value.from + offset] ??= score;
    }
  }
  return scores;
}

/** Like `readScores`, but returns undefined if any row has no score, because a partial mean would mislead. */
export async function readCompleteScores(...args: Parameters<typeof readScores>): Promise<RowScore[] | undefined> {
  const scores = await readScores(...args);
  return scores.every((score) => score !== undefined) ? scores : undefined;
}
