import type { Chain } from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "../flow.ts";

/** COPRO: each round proposes instructions for one step of the task, and scores them. */
export function workflow(flow: Flow): Chain {
  const iteration = flow.score("CoproRound", "planned").next(flow.optimizerState("Next", { name: "CoproNextRound" }));

  return flow
    .score("CoproStart", "start")
    .next(flow.optimizerState("Next", { name: "CoproFirstRound" }))
    .next(flow.repeat("CoproAnotherRound", iteration))
    .next(flow.optimizerState("Select", { name: "CoproSelect" }));
}
