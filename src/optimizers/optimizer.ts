import type { z } from "zod";
import type { MinimumWork } from "../budget/caps.ts";
import type { Row } from "../metrics/row.ts";
import type { StateHandler } from "../run/state-handler.ts";
import type { PlanEvaluation } from "../scoring/evaluations.ts";
import type { OptimizerSettings } from "../task/optimizer-settings.ts";
import type { RowSet, Task } from "../task/task.ts";

export interface SearchSize {
  rows: Record<RowSet, number>;
  /** How many of the program's steps are optimized. */
  steps: number;
}

/** What a search takes, apart from the test. */
export interface SearchCalls {
  /** Of a candidate and a row. */
  pairs: number;
  /** How many of the pairs also bear the search's `addedCost`. */
  addedPairs?: number;
  /** How many of the added pairs are scored outside any wave, and so never in a batch. */
  directPairs?: number;
  reflectionCalls: number;
  /** How many of the reflection calls must follow one another. */
  sequentialCalls: number;
  /** Likewise, of the wide evaluations. Default: 2. */
  sequentialEvaluations?: number;
}

/** An optimizer. Its workflow must end with the fact `selection` recorded; the frame does the rest. */
export interface Optimizer<Settings extends OptimizerSettings = OptimizerSettings> {
  /** Its file in statemachines/optimizers/. */
  workflow: string;
  /** What a task file may call it. */
  names: readonly [string, ...string[]];
  /** A strict object, whose `name` is one of `names`. */
  settings: z.ZodType<Settings> & z.core.$ZodTypeDiscriminable;
  /** The fewest, the usual and the most, for `espo check`. */
  calls(settings: Settings, size: SearchSize, end: "low" | "typical" | "high"): SearchCalls;
  /** It sets the smallest cap that is allowed. By default: the starting prompt's validation scores, and one proposal. */
  minimumWork?(settings: Settings, size: SearchSize): MinimumWork;
  /** False where it never asks the reflection model, which a task then need not name. */
  usesReflection?: false;
  /** Dollars that a candidate adds to each row, where it is far longer than the starting prompt. The fact `addedCost` replaces it. */
  addedCost?(settings: Settings, task: Task, rows: readonly Row[], end: "low" | "typical" | "high"): number;
  /** The validation rows that every candidate is scored on, where that is not all of them. */
  searchRows?(settings: Settings, validationRows: number): number;
  /** False where it scores too few rows at a time for `batch: true` to be of use. */
  suitsBatches?: false;
  /** The handlers of its own states. They load late, since reading a task file needs none of them. */
  handlers(): Promise<Record<string, StateHandler>>;
  /** The evaluations that its workflow names, beyond those of scoring/evaluations.ts. */
  evaluations?(): Promise<Record<string, PlanEvaluation>>;
}
