import type { Optimizer } from "../optimizer.ts";
import { type CoproSettings, coproSettings } from "./settings.ts";

export const copro: Optimizer<CoproSettings> = {
  workflow: "copro",
  names: ["copro"],
  settings: coproSettings,
  handlers: async () => (await import("./states.ts")).HANDLERS,

  // In the low scenario every proposal is rejected. In the high scenario each passes screening on its second try.
  calls({ breadth, depth }, { rows, steps }, scenario) {
    const proposals = steps * (breadth * depth - 1);
    const rounds = steps * depth;
    // The low count is halved: a request shows no rows, so it may be half the size that the forecast assumes.
    if (scenario === "low")
      return { pairs: rows.validation, reflectionCalls: Math.floor(proposals / 2), sequentialCalls: rounds };
    // With several steps, each depth scores the earlier instructions again, except in the current best program.
    const programs = 1 + (steps === 1 ? proposals : steps * ((breadth * depth * (depth + 1)) / 2 - depth));
    const pairs = programs * rows.validation;
    if (scenario === "typical")
      return { pairs, sequentialEvaluations: 1 + rounds, reflectionCalls: proposals, sequentialCalls: rounds };
    return {
      pairs,
      sequentialEvaluations: 1 + rounds,
      reflectionCalls: 2 * proposals,
      sequentialCalls: rounds + proposals,
    };
  },
};
