/** ESPO, the default optimizer: diagnose all errors, propose with four strategies, select by bootstrap. */

import type { Optimizer } from "../optimizer.ts";
import { seedJobs } from "./population.ts";
import { racingPairs, searchRows } from "./racing.ts";
import { ESPO_NAMES, type EspoSettings, espoSettings } from "./settings.ts";

const CHILDREN_IN_A_ROUND = 3;

export const espo: Optimizer<EspoSettings> = {
  workflow: "espo",
  names: ESPO_NAMES,
  settings: espoSettings,
  searchRows,
  handlers: async () => (await import("./states/index.ts")).HANDLERS,
  evaluations: async () => (await import("./evaluations.ts")).EVALUATIONS,
  // A diagnosis and one proposal.
  minimumWork: (_, { rows }) => ({ pairs: rows.train, requests: 2 }),

  // At the low end every proposal is refused. At the high end each passes on its second try.
  calls(settings, { rows, steps }, end) {
    const slice = searchRows(settings, rows.validation);
    if (end === "low") return { pairs: rows.train + slice, reflectionCalls: 1, sequentialCalls: 1 };

    const proposals = seedJobs(settings, true).length + CHILDREN_IN_A_ROUND * settings.rounds;
    const racing = racingPairs(Math.min(1 + proposals, settings.population), slice, rows.validation);
    const diagnosed = settings.errors === "all" ? rows.train : Math.min(settings.errors, rows.train);
    const pairs = (1 + settings.rounds) * rows.train + (1 + proposals) * slice + racing + diagnosed;
    // With several steps, each refinement first asks which is at fault.
    const placings = steps > 1 ? settings.rounds : 0;
    const waves = 2 + settings.rounds + placings;
    const scorings = 2 + 2 * settings.rounds + (racing > 0 ? 2 : 0);
    if (end === "typical")
      return {
        pairs,
        sequentialEvaluations: scorings,
        reflectionCalls: 1 + placings + proposals,
        sequentialCalls: waves,
      };
    const diagnoses = 1 + placings + Math.ceil(diagnosed / 20);
    return {
      pairs,
      sequentialEvaluations: scorings,
      reflectionCalls: 2 * (diagnoses + proposals),
      sequentialCalls: 2 * (waves + diagnoses),
    };
  },
};
