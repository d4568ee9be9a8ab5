import { z } from "zod";

/** The settings that all optimizers have in common. */
export interface OptimizerSettings {
  name: string;
  /** How many times each candidate answers each row. Useful for students whose replies vary. */
  samples: number;
}

export const intBetween = (min: number, max: number) => z.int().min(min).max(max);

/** The schema of the `samples` setting, which every optimizer has. */
export const samples = intBetween(1, 10)
  .default(1)
  .describe("Calls for each prompt and row, for students whose replies vary. A row's score is their mean.");
