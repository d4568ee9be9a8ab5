import type { Chain } from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "../flow.ts";

/** ESPO's Algorithm 1: diagnose, propose, select. */
export function search(flow: Flow): Chain {
  const propose = (name: string) =>
    flow.sideBySide(
      `Propose${name}`,
      flow.step("PlanProposals", { name: `Plan${name}` }),
      flow.step("Propose", { name: `ProposeOneOf${name}` }),
      flow.step("AdmitProposals", { name: `Admit${name}` }),
    );

  const round = flow
    .score("Leader", "leader")
    .next(propose("Children"))
    // The paper prunes next, but the children have no scores yet.
    .next(flow.score("Children", "candidates"))
    .next(flow.step("Prune"));

  const heat = flow.score("Heat", "heat").next(flow.step("Race"));

  const select = flow.distribute(
    "Bootstrap",
    flow.step("PlanResamples"),
    flow.step("PickResampleWinners"),
    flow.step("TallyWins"),
  );

  return flow
    .score("Baseline", "baseline")
    .next(flow.step("Diagnose"))
    .next(propose("Seeds"))
    .next(flow.score("Seeds", "candidates"))
    .next(flow.step("Prune", { name: "PruneSeeds" }))
    .next(flow.repeat("AnotherRound", round))
    .next(flow.step("Race", { name: "StartRace" }))
    .next(flow.repeat("AnotherHeat", heat))
    .next(select);
}
