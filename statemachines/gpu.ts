/** The states around an Ollama host. On a laptop, their steps return at once. */
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "./flow.ts";

/** Checks Claude's key first, so that a bad one launches nothing. A run with no Ollama model skips the rest. */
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

/** Goes on even if the release fails: three other stops remain, and the run's result or cause must be written. */
export function releaseHost(flow: Flow, name: string, next: sfn.IChainable): sfn.Chain {
  return flow.state("ReleaseHost", { name }).addCatch(next, { resultPath: "$.releaseError" }).next(next);
}
