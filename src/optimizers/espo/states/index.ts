import type { StateHandler } from "../../../run/state-handler.ts";
import { admitProposals } from "./admit-proposals.ts";
import { diagnose } from "./diagnose.ts";
import { dropWeak } from "./drop-weak.ts";
import { pickResampleWinners } from "./pick-resample-winners.ts";
import { planProposals } from "./plan-proposals.ts";
import { planResamples } from "./plan-resamples.ts";
import { propose } from "./propose.ts";
import { prunePopulation } from "./prune-population.ts";
import { race } from "./race.ts";
import { tallyResamples } from "./tally-resamples.ts";

/** The handlers of ESPO's states. statemachines/optimizers/espo.ts defines their order. */
export const HANDLERS = {
  Diagnose: diagnose,
  PlanProposals: planProposals,
  Propose: propose,
  AdmitProposals: admitProposals,
  DropWeak: dropWeak,
  Prune: prunePopulation,
  Race: race,
  PlanResamples: planResamples,
  PickResampleWinners: pickResampleWinners,
  TallyWins: tallyResamples,
} satisfies Record<string, StateHandler>;
