/** Scores are stored a shard at a time, and addressed by a row's place in its split. */

import type { Grade } from "../metrics/grade.ts";
import type { Labels } from "../metrics/set-score.ts";
import type { Run } from "../run/run.ts";
import { runKey, runPartition } from "../store/keys.ts";
import type { RowSet } from "../task/task.ts";

/** With several samples, `score`, `usd` and `latencyMs` are means, and the rest is from the lowest-scoring reply. */
export interface RowScore extends Grade {
  requestKey: string;
  /** In a program, the requests of the steps before that one. */
  earlierKeys?: string[];
  /** What the student's calls cost, whether this run paid or reused them. */
  usd: number;
  latencyMs: number;
  /** What judging a reply costs, apart from `usd`. Absent where no reply was judged. */
  judgeUsd?: number;
  /** Under macro-F1. */
  labels?: Labels;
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

/** Nothing, unless every one of those rows has a score: a mean over some of them would mislead. */
export async function readCompleteScores(...place: Parameters<typeof readScores>): Promise<RowScore[] | undefined> {
  const scores = await readScores(...place);
  return scores.every((score) => score !== undefined) ? scores : undefined;
}
