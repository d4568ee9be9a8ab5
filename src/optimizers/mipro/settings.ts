import { z } from "zod";
import { demoSettings } from "../../demos/pool.ts";
import { intBetween, samples } from "../../task/optimizer-settings.ts";

const PRESETS = {
  light: { candidates: 6, validationRows: 100 },
  medium: { candidates: 12, validationRows: 300 },
  heavy: { candidates: 18, validationRows: 1000 },
};

/** This limit keeps an execution's history well below Step Functions' limit of 25,000 events. */
export const MAX_TRIALS = 300;
export const MINIBATCH_ROWS = 35;
export const TRIALS_PER_FULL_PASS = 5;
const MIN_ROWS_FOR_MINIBATCHES = 51;
/** How many demos the reflection model is shown when it proposes an instruction. */
export const DEMOS_SHOWN = 3;

/** The defaults are those of DSPy's MIPROv2. */
export const miproSettings = z.strictObject({
  name: z
    .literal("mipro")
    .describe(
      "MIPROv2: searches pairs of instruction and demos. Demos put training rows into the prompt word for word.",
    ),
  budget: z
    .enum(["light", "medium", "heavy"])
    .default("light")
    .describe("Sets how many instructions, sets of demos, trials and validation rows there are."),
  trials: intBetween(1, MAX_TRIALS)
    .optional()
    .describe("How many trials. Default: by the budget and the number of steps."),
  ...demoSettings(4),
  samples,
});

export type MiproSettings = z.infer<typeof miproSettings>;

export const miproSearchRows = ({ budget }: MiproSettings, validationRows: number): number =>
  Math.min(validationRows, PRESETS[budget].validationRows);

export interface MiproSize {
  /** True if candidates get no demos. Demos are still collected, to show to the reflection model. */
  zeroShot: boolean;
  demoSets: number;
  /** The number of instructions for each step, including the starting one. */
  instructions: number;
  trials: number;
  rows: number;
  minibatches: boolean;
}

export function miproSizeOf(settings: MiproSettings, steps: number, validationRows: number): MiproSize {
  const { candidates } = PRESETS[settings.budget];
  const zeroShot = settings.bootstrapped === 0 && settings.labelled === 0;
  const choices = zeroShot ? steps : 2 * steps;
  const trials = Math.floor(Math.max(2 * choices * Math.log2(candidates), 1.5 * candidates));
  const rows = miproSearchRows(settings, validationRows);
  return {
    zeroShot,
    demoSets: candidates,
    instructions: zeroShot ? candidates : candidates / 2,
    trials: settings.trials ?? Math.min(trials, MAX_TRIALS),
    rows,
    minibatches: rows >= MIN_ROWS_FOR_MINIBATCHES,
  };
}
