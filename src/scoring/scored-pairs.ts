import type { Row } from "../metrics/row.ts";
import type { Run } from "../run/run.ts";
import type { Split } from "../task/task.ts";
import { type RowScore, readScores } from "./scores.ts";
import { readTestedPrompts } from "./tested-prompts.ts";

/** A row with the baseline's score and the winner's. */
export interface ScoredPair {
  row: Row;
  before: RowScore;
  after: RowScore;
}

/** The rows of a split that both the baseline and the winner were scored on. */
export async function readScoredPairs(run: Run, split: Split): Promise<ScoredPair[]> {
  const { baseline, winner } = await readTestedPrompts(run);
  const [rows, befores, afters] = await Promise.all([
    run.rows(split),
    readScores(run, split, baseline.id),
    readScores(run, split, winner.id),
  ]);
  return rows.flatMap((row, index) => {
    const [before, after] = [befores[index], afters[index]];
    return before && after ? [{ row, before, after }] : [];
  });
}
