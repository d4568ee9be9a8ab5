/** ESPO, the default optimizer: diagnose all errors, propose with four strategies, select by bootstrap. */

import type { Optimizer } from "../optimizer.ts";
import { firstRoundJobs } from "./population.ts";
import { espoSearchRows, racingPairs } from "./racing.ts";
import { ESPO_NAMES, type EspoSettings, espoSettings } from "./settings.ts";

const CHILDREN_PER_ROUND = 3;

export const espo: Optimizer<EspoSettings> = {
  workflow: "espo",
  names: ESPO_NAMES,
  settings: espoSettings,
  searchRows: espoSearchRows,
  handlers: async () => (await import("./states/index.ts")).HANDLERS,
  evaluations: async () => (await import("./evaluations.ts")).EVALUATIONS,
  // The two reflection requests are a diagnosis and one proposal.
  minimumWork: (_, { rows }) => ({ pairs: rows.train, requests: 2 }),

  // In the low scenario no proposal is scored. In the high scenario each passes screening on its second try.
  calls(settings, { rows, steps }, scenario) {
    const searchRowCount = espoSearchRows(settings, rows.validation);
    if (scenario === "low") return { pairs: rows.train + searchRowCount, reflectionCalls: 1, sequentialCalls: 1 };

    const proposals = firstRoundJobs(settings, true).length + CHILDREN_PER_ROUND * settings.rounds;
    const racing = racingPairs(Math.min(1 + proposals, settings.population), searchRowCount, rows.validation);
    const diagnosed = settings.errors === "all" ? rows.train : Math.min(settings.errors, rows.train);
    const pairs = (1 + settings.rounds) * rows.train + (1 + proposals) * searchRowCount + racing + diagnosed;
    // With several steps, each refinement first asks the reflection model which step is at fault.
    const stepChoices = steps > 1 ? settings.rounds : 0;
    const sequentialCalls = 2 + settings.rounds + stepChoices;
    const sequentialEvaluations = 2 + 2 * settings.rounds + (racing > 0 ? 2 : 0);
    if (scenario === "typical")
      return {
        pairs,
        sequentialEvaluations,
        reflectionCalls: 1 + stepChoices + proposals,
        sequentialCalls,
      };
    const diagnoses = 1 + stepChoices + Math.ceil(diagnosed / 20);
    return {
      pairs,
      sequentialEvaluations,
      reflectionCalls: 2 * (diagnoses + proposals),
      sequentialCalls: 2 * (sequentialCalls + diagnoses),
    };
  },
};
