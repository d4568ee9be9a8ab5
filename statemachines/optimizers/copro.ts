import type { Chain } from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "../flow.ts";

/** COPRO: each iteration proposes instructions for one step at one depth, and scores them. */
export function workflow(flow: Flow): Chain {
  const iteration = flow.score("CoproRound", "planned").next(flow.optimizerState("Next", { name: "CoproNextRound" }));

  return flow
    .score("CoproStart", "start")
    .next(flow.optimizerState("Next", { name: "CoproFirstRound" }))
    .next(flow.repeat("CoproAnotherRound", iteration))
    .next(flow.optimizerState("Select", { name: "CoproSelect" }));
}
