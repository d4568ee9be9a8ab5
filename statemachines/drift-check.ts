import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "./flow.ts";
import { releaseHostThen } from "./gpu.ts";

/**
 * Sends a drift check down its own branch, and any other run on to the next state. A check shares the run workflow's
 * setup and failure handling.
 */
export function unlessDriftCheck(flow: Flow): sfn.Chain {
  const finish = flow.state("FinishCheck").next(new sfn.Succeed(flow.scope, "Checked"));
  const check = flow.score("Drift", "driftCheck").next(releaseHostThen(flow, "ReleaseHostAfterCheck", finish));
  return new sfn.Choice(flow.scope, "DriftCheck")
    .when(sfn.Condition.booleanEquals("$.check", true), check)
    .afterwards({ includeOtherwise: true });
}
