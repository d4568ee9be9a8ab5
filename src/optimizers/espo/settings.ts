import { z } from "zod";
import { intBetween, samples } from "../../task/optimizer-settings.ts";

export const STRATEGY_NAMES = ["diagnostic-revision", "consolidation", "ablation", "factual-injection"] as const;
export type StrategyName = (typeof STRATEGY_NAMES)[number];

export const ESPO_NAMES = ["espo", "espo-paper"] as const;

export const PAPER_ROUNDS = 2;
export const MAX_ROUNDS_BY_DEFAULT = 6;

/** The defaults come from Table 7 of the ESPO paper, except for `rounds`. */
export const espoSettings = z.strictObject({
  name: z
    .enum(ESPO_NAMES)
    .optional()
    .default("espo")
    .describe("ESPO. espo-paper is the paper's Table 7, and takes no other key."),
  strategies: z
    .union([intBetween(1, 4), z.array(z.enum(STRATEGY_NAMES)).min(1)])
    .default(4)
    .describe("K: how many of the proposal strategies, in the paper's order, or their names."),
  resamples: intBetween(1, 1000)
    .default(20)
    .describe("B: bootstrap resamples of the finalists' scores. They cost no call."),
  population: intBetween(2, 50)
    .default(10)
    .describe("N: candidates kept after each round, the starting prompt included."),
  errors: z
    .union([z.literal("all"), intBetween(1, 100_000)])
    .default("all")
    .describe("m: how many training errors are diagnosed."),
  rounds: intBetween(0, 10)
    .optional()
    .describe(`The most rounds of refinement. They end with one that gains little. Default: ${MAX_ROUNDS_BY_DEFAULT}.`),
  racing: z.boolean().optional().describe("Drop the weaker candidates after a few rows. Default: true."),
  samples,
});

export type EspoSettings = z.infer<typeof espoSettings>;

export const espoSettingsOf = ({ optimizer }: { optimizer: unknown }): EspoSettings => espoSettings.parse(optimizer);

export const chosenStrategies = ({ strategies }: EspoSettings): StrategyName[] =>
  STRATEGY_NAMES.filter((name, index) =>
    typeof strategies === "number" ? index < strategies : strategies.includes(name),
  );
