import { z } from "zod";
import { intBetween, samples } from "../../task/optimizer-settings.ts";

/** The defaults are DSPy's. */
export const coproSettings = z.strictObject({
  name: z
    .literal("copro")
    .describe("COPRO: proposes instructions from the scores of earlier ones, and shows the reflection model no rows."),
  breadth: intBetween(2, 30)
    .default(10)
    .describe("Instructions for each step at each depth. At the first depth, the starting one is among them."),
  depth: intBetween(1, 10).default(3).describe("How many times each step gets new instructions."),
  samples,
});

export type CoproSettings = z.infer<typeof coproSettings>;
