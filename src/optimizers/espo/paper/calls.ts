import type { Scenario } from "../../../budget/usage.ts";
import type { SearchCalls, SearchSize } from "../../optimizer.ts";
import { type EspoSettings, PAPER_ROUNDS } from "../settings.ts";
import { firstRoundJobs } from "./population.ts";

const CHILDREN_PER_ROUND = 3;

/** In the low scenario no proposal is scored. In the high scenario each passes screening on its second try. */
export function paperCalls(settings: EspoSettings, { rows, steps }: SearchSize, scenario: Scenario): SearchCalls {
  if (scenario === "low") return { pairs: rows.train + rows.validation, reflectionCalls: 1, sequentialCalls: 1 };

  const { rounds = PAPER_ROUNDS, errors } = settings;
  const proposals = firstRoundJobs(settings, true).length + CHILDREN_PER_ROUND * rounds;
  const diagnosed = errors === "all" ? rows.train : Math.min(errors, rows.train);
  const pairs = (1 + rounds) * rows.train + (1 + proposals) * rows.validation + diagnosed;
  // With several steps, each refinement first asks the reflection model which step is at fault.
  const stepChoices = steps > 1 ? rounds : 0;
  const sequentialCalls = 2 + rounds + stepChoices;
  const sequentialEvaluations = 2 + 2 * rounds;
  if (scenario === "typical")
    return { pairs, sequentialEvaluations, reflectionCalls: 1 + stepChoices + proposals, sequentialCalls };
  const diagnoses = 1 + stepChoices + Math.ceil(diagnosed / 20);
  return {
    pairs,
    sequentialEvaluations,
    reflectionCalls: 2 * (diagnoses + proposals),
    sequentialCalls: 2 * (sequentialCalls + diagnoses),
  };
}
