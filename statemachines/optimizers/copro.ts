import type { Chain } from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "../flow.ts";

/** COPRO: a round proposes instructions for one step at one depth, and scores them. */
export function search(flow: Flow): Chain {
  const round = flow.score("CoproRound", "planned").next(flow.own("Next", "CoproNextRound"));

  return flow
    .score("CoproStart", "start")
    .next(flow.own("Next", "CoproFirstRound"))
    .next(flow.repeat("CoproAnotherRound", round))
    .next(flow.own("Select", "CoproSelect"));
}
