/** The one loop that scores prompts on rows, behind every run, `espo eval` and `espo compare`. */

import { BudgetExhausted } from "../base/errors.ts";
import { mapUntilError } from "../base/map-until-error.ts";
import type { Role } from "../budget/usage.ts";
import type { CallModel } from "../calls/caller.ts";
import type { ModelRequest, Reply } from "../models/model.ts";
import type { Run } from "../run/run.ts";
import { stepsOf } from "../task/program.ts";
import type { Task } from "../task/task.ts";
import type { Pair } from "./score-row.ts";
import { scoreRow } from "./score-row.ts";
import type { RowScore } from "./scores.ts";

export interface ScoreRowsOptions {
  /** From `withCaller`. */
  callModel: CallModel;
  concurrency: number;
  /** For another student, or another number of samples. Default: the run's task. */
  task?: Task;
  /** Report no progress, because the current phase announced no total. */
  silent?: boolean;
  /** Told of each reply that a pair's score used, whether it was stored or new. */
  onReply?(pairIndex: number, request: ModelRequest, role: Role, reply: Reply): void;
}

export interface ScoredRows {
  /** One for each pair. Undefined where scoring stopped before that pair had a score. */
  scores: (RowScore | undefined)[];
  /** The first error other than the cap. It is returned, not thrown, so that the scores can be stored first. */
  fault?: unknown;
  /** The cap stopped the scoring, and nothing else went wrong. */
  capReached: boolean;
}

/** How many calls the student makes for this many pairs. */
export const studentCallsFor = (task: Task, pairs: number): number =>
  pairs * task.optimizer.samples * stepsOf(task).length;

/** Starts the pairs in order. After an error no further pair starts, but those in flight finish. */
export async function scoreRows(run: Run, pairs: readonly Pair[], options: ScoreRowsOptions): Promise<ScoredRows> {
  const { callModel, concurrency, task = run.task, silent, onReply } = options;
  const { results, errors } = await mapUntilError(pairs, concurrency, async (pair, index) => {
    const observed: CallModel = async (request, role) => {
      const reply = await callModel(request, role);
      onReply?.(index, request, role, reply);
      return reply;
    };
    const score = await scoreRow(task, pair, observed, run);
    if (!silent) run.ports.report({ type: "scored" });
    return score;
  });
  // Calls in flight can meet the cap and a real fault at once. The fault matters more, whichever came first.
  const fault = errors.find((error) => !(error instanceof BudgetExhausted));
  return { scores: results, fault, capReached: errors.length > 0 && fault === undefined };
}
