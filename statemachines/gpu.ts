/** The states that acquire and release an Ollama host. On a laptop, their handlers return at once. */
import * as sfn from "aws-cdk-lib/aws-stepfunctions";
import type { Flow } from "./flow.ts";

/**
 * Runs Preflight, waits for a host if the run has an Ollama model, and goes on to `next`. Preflight comes first, so
 * that a bad API key launches no GPU.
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

/**
 * Releases the host, and goes on to `next` even if that fails, because the result must be written. The GPU is then
 * terminated when the execution ends, by the sweep, or by its own timer.
 */
export function releaseHostThen(flow: Flow, name: string, next: sfn.IChainable): sfn.Chain {
  return flow.state("ReleaseHost", { name }).addCatch(next, { resultPath: "$.releaseError" }).next(next);
}
