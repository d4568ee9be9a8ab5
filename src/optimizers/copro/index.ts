import type { Search } from "../optimizer.ts";
import { type CoproSettings, coproSettings } from "./settings.ts";

export const copro: Search<CoproSettings> = {
  workflow: "copro",
  names: ["copro"],
  settings: coproSettings,
  steps: async () => (await import("./states.ts")).STEPS,

  // At the low end every proposal is refused. At the high end each passes on its second try.
  calls({ breadth, depth }, { rows, steps }, end) {
    const proposals = steps * (breadth * depth - 1);
    const waves = steps * depth;
    // A request holds no rows, and may be half the size of the smallest that the forecast prices.
    if (end === "low") return { pairs: rows.validation, reflectionCalls: Math.floor(proposals / 2), waves };
    // With several steps, each depth tries the earlier instructions again. The program that leads is already scored.
    const programs = 1 + (steps === 1 ? proposals : steps * ((breadth * depth * (depth + 1)) / 2 - depth));
    const pairs = programs * rows.validation;
    if (end === "typical") return { pairs, scorings: 1 + waves, reflectionCalls: proposals, waves };
    return { pairs, scorings: 1 + waves, reflectionCalls: 2 * proposals, waves: waves + proposals };
  },
};
