import type { Optimizer } from "../optimizer.ts";
import { type CoproSettings, coproSettings } from "./settings.ts";

export const copro: Optimizer<CoproSettings> = {
  workflow: "copro",
  names: ["copro"],
  settings: coproSettings,
  handlers: async () => (await import("./states.ts")).HANDLERS,

  // At the low end every proposal is refused. At the high end each passes on its second try.
  calls({ breadth, depth }, { rows, steps }, end) {
    const proposals = steps * (breadth * depth - 1);
    const waves = steps * depth;
    // A request holds no rows, and may be half the size of the smallest that the forecast prices.
    if (end === "low")
      return { pairs: rows.validation, reflectionCalls: Math.floor(proposals / 2), sequentialCalls: waves };
    // With several steps, each depth tries the earlier instructions again. The program that leads is already scored.
    const programs = 1 + (steps === 1 ? proposals : steps * ((breadth * depth * (depth + 1)) / 2 - depth));
    const pairs = programs * rows.validation;
    if (end === "typical")
      return { pairs, sequentialEvaluations: 1 + waves, reflectionCalls: proposals, sequentialCalls: waves };
    return {
      pairs,
      sequentialEvaluations: 1 + waves,
      reflectionCalls: 2 * proposals,
      sequentialCalls: waves + proposals,
    };
  },
};
