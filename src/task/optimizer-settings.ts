import { z } from "zod";

/** What every optimizer's settings have. */
export interface OptimizerSettings {
  name: string;
  /** Calls for each pair of candidate and row, for students whose replies vary. */
  samples: number;
}

export const intBetween = (least: number, most: number) => z.int().min(least).max(most);

/** A setting of every optimizer. */
export const samples = intBetween(1, 10)
  .default(1)
  .describe("Calls for each prompt and row, for students whose replies vary. A row's score is their mean.");
