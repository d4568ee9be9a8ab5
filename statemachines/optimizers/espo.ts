import type { Chain } from "aws-cdk-lib/aws-stepfunctions";
import type { HANDLERS } from "../../src/optimizers/espo/states/index.ts";
import type { Flow } from "../flow.ts";

type EspoHandler = keyof typeof HANDLERS;

/** Algorithm 1 of the ESPO paper: diagnose, propose, select. */
export function workflow(flow: Flow): Chain {
  const reflect = (handler: EspoHandler) => flow.optimizerState(handler);
  const decide = (handler: EspoHandler, name: string = handler) =>
    flow.optimizerState(handler, { name, callsModels: false });

  const propose = flow.map("ProposeAll", decide("PlanProposals"), reflect("Propose"), reflect("AdmitProposals"));

  const round = flow
    .score("Leader", "leader")
    .next(propose)
    // The paper prunes at this point. espo scores the new candidates first, because pruning needs their scores.
    .next(flow.repeat("MoreRows", flow.score("Candidates", "candidates").next(decide("DropWeak"))))
    .next(decide("Prune"));

  const rung = flow.score("Rung", "rung").next(decide("Race"));

  const select = flow.distributedMap(
    "Bootstrap",
    decide("PlanResamples"),
    decide("PickResampleWinners"),
    decide("TallyWins"),
  );

  return flow
    .score("TrainErrors", "trainErrors")
    .next(reflect("Diagnose"))
    .next(flow.repeat("AnotherRound", round))
    .next(decide("Race", "StartRace"))
    .next(flow.repeat("AnotherRung", rung))
    .next(select);
}
