/** ESPO's steps are in lambdas/steps/, and its algorithm in lambdas/optimizer/. */

import type { Search } from "../optimizer.ts";
import { seedJobs } from "./population.ts";
import { racingPairs, searchRows } from "./racing.ts";
import { ESPO_NAMES, type EspoSettings, espoSettings } from "./settings.ts";

const CHILDREN_IN_A_ROUND = 3;

export const espo: Search<EspoSettings> = {
  workflow: "espo",
  names: ESPO_NAMES,
  settings: espoSettings,
  searchRows,
  // A diagnosis and one proposal.
  groundwork: (_, { rows }) => ({ pairs: rows.train, requests: 2 }),

  // At the low end every proposal is refused. At the high end each passes on its second try.
  calls(settings, { rows, steps }, end) {
    const slice = searchRows(settings, rows.validation);
    if (end === "low") return { pairs: rows.train + slice, reflectionCalls: 1, waves: 1 };

    const proposals = seedJobs(settings, true).length + CHILDREN_IN_A_ROUND * settings.rounds;
    const racing = racingPairs(Math.min(1 + proposals, settings.population), slice, rows.validation);
    const diagnosed = settings.errors === "all" ? rows.train : Math.min(settings.errors, rows.train);
    const pairs = (1 + settings.rounds) * rows.train + (1 + proposals) * slice + racing + diagnosed;
    // With several steps, each refinement first asks which is at fault.
    const placings = steps > 1 ? settings.rounds : 0;
    const waves = 2 + settings.rounds + placings;
    const scorings = 2 + 2 * settings.rounds + (racing > 0 ? 2 : 0);
    if (end === "typical") return { pairs, scorings, reflectionCalls: 1 + placings + proposals, waves };
    const diagnoses = 1 + placings + Math.ceil(diagnosed / 20);
    return { pairs, scorings, reflectionCalls: 2 * (diagnoses + proposals), waves: 2 * (waves + diagnoses) };
  },
};
