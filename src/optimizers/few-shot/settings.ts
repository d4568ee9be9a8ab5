import { z } from "zod";
import { demoSettings } from "../../demos/pool.ts";
import { samples } from "../../task/optimizer-settings.ts";

/** The defaults are those of DSPy's BootstrapFewShot. */
export const fewShotSettings = z.strictObject({
  name: z
    .literal("few-shot")
    .describe("BootstrapFewShot: adds demos, which put training rows into the prompt word for word."),
  ...demoSettings(16),
  samples,
});

export type FewShotSettings = z.infer<typeof fewShotSettings>;
