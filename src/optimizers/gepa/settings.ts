import { z } from "zod";
import { intBetween, samples } from "../../task/optimizer-settings.ts";

/** The defaults are those of dspy.GEPA. */
export const gepaSettings = z.strictObject({
  name: z.literal("gepa").describe("GEPA: evolves a pool of prompts by reflecting on a few rows at a time."),
  metricCalls: z
    .union([z.enum(["light", "medium", "heavy"]), intBetween(1, 1_000_000)])
    .default("light")
    .describe(
      "The budget: a preset, or a number. One metric call is one candidate on one row, whether its reply was stored or not.",
    ),
  minibatch: intBetween(1, 50).default(3).describe("Training rows in an iteration."),
  merges: intBetween(0, 100)
    .default(5)
    .describe("No more merges are scheduled once this many are accepted. 0 turns merging off."),
  samples,
});

/** The length-limited GEPA from Table 2 of the ESPO paper. */
export const gepaConstrainedSettings = gepaSettings.extend({
  name: z.literal("gepa-constrained").describe("GEPA, with a limit on length."),
  maxLengthRatio: z
    .number()
    .min(1)
    .max(100)
    .default(1.2)
    .describe("A step's prompt may have this many times the characters of its starting prompt."),
});

const anyGepaSettings = z.discriminatedUnion("name", [gepaSettings, gepaConstrainedSettings]);

export type GepaSettings = z.infer<typeof anyGepaSettings>;

export const gepaSettingsOf = ({ optimizer }: { optimizer: unknown }): GepaSettings => anyGepaSettings.parse(optimizer);
