import type { z } from "zod";
import type { Step } from "../run/state-handler.ts";
import type { Row, RowSet, Task } from "../task/task.ts";

/** What every optimizer's settings have. */
export interface OptimizerSettings {
  name: string;
  /** Calls for each pair of candidate and row, for students whose replies vary. */
  samples: number;
}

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
  waves: number;
  /** Likewise, of the wide evaluations. Default: 2. */
  scorings?: number;
}

/** What comes before a search can score its first new prompt. */
export interface Groundwork extends Pick<SearchCalls, "pairs" | "addedPairs"> {
  /** To the reflection model, with no second try counted. */
  requests: number;
}

/** An optimizer. Its workflow must end with the fact `selection` recorded; the frame does the rest. */
export interface Search<Settings extends OptimizerSettings = OptimizerSettings> {
  /** Its file in statemachines/searches/. */
  workflow: string;
  /** What a task file may call it. */
  names: readonly [string, ...string[]];
  /** A strict object, whose `name` is one of `names`. */
  settings: z.ZodType<Settings> & z.core.$ZodTypeDiscriminable;
  /** The fewest, the usual and the most, for `espo check`. */
  calls(settings: Settings, size: SearchSize, end: "low" | "typical" | "high"): SearchCalls;
  /** It sets the smallest cap that is allowed. By default: the starting prompt's validation scores, and one proposal. */
  groundwork?(settings: Settings, size: SearchSize): Groundwork;
  /** False where it never asks the reflection model, which a task then need not name. */
  reflects?: false;
  /** Dollars that a candidate adds to each row, where it is far longer than the starting prompt. The fact `addedCost` replaces it. */
  addedCost?(settings: Settings, task: Task, rows: readonly Row[], end: "low" | "typical" | "high"): number;
  /** The validation rows that every candidate is scored on, where that is not all of them. */
  searchRows?(settings: Settings, validationRows: number): number;
  /** Loaded late, since reading a task file needs none of them. */
  steps?(): Promise<Record<string, Step>>;
}
