/** The states that acquire and release an Ollama host. On a laptop, their handlers return at once. */
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "./flow.ts";

/**
 * Preflight checks the API key first, so a bad key launches no GPU. A run with no Ollama model skips the host states.
 */
export function preflightAndHost(flow: Flow, next: sfn.IChainable): sfn.Chain {
  const more = sfn.Condition.booleanEquals("$.more", true);
  const acquire = flow.state("AcquireHost");
  const wait = new sfn.Wait(flow.scope, "WaitForHost", { time: sfn.WaitTime.secondsPath("$.waitSeconds") });
  acquire.next(
    new sfn.Choice(flow.scope, "HostPending")
      .when(more, wait.next(acquire))
      .otherwise(flow.state("PreflightHost").next(next)),
  );
  return flow.state("Preflight").next(new sfn.Choice(flow.scope, "NeedHost").when(more, acquire).otherwise(next));
}

/** Continues even if the release fails: the result must be written, and three other safeguards terminate the GPU. */
export function releaseHostThen(flow: Flow, name: string, next: sfn.IChainable): sfn.Chain {
  return flow.state("ReleaseHost", { name }).addCatch(next, { resultPath: "$.releaseError" }).next(next);
}
