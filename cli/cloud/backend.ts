import { setTimeout as delay } from "node:timers/promises";
import { endEarly } from "../../src/lifecycle/ending.ts";
import type { RunRecord } from "../../src/run/status.ts";
import { type Backend, STOPPED } from "../backend.ts";
import type { Deployment } from "./connect.ts";
import { attemptArn, findExecution, stopExecution } from "./executions.ts";
import { POLL_MS } from "./polling.ts";

// Step Functions can take a moment to show a new execution.
const MAX_POLLS_FOR_NEW_EXECUTION = 5;

/** Stops the execution, and records the stop. Lambdas outlive the execution, and spend until they see that record. */
export async function stopRun(deployment: Deployment, run: RunRecord, pollMs = POLL_MS): Promise<void> {
  const { runId, status, attempt } = run;
  if (status !== "running" || !attempt) return;
  const arn = attemptArn(deployment, attempt);
  let execution = await findExecution(deployment, arn);
  for (let polls = 1; !execution && polls < MAX_POLLS_FOR_NEW_EXECUTION; polls++) {
    await delay(pollMs);
    execution = await findExecution(deployment, arn);
  }
  if (execution?.status === "RUNNING") await stopExecution(deployment, arn);
  await endEarly(deployment.stores, { runId, attempt }, STOPPED, Date.now());
}

export function cloudBackend(deployment: Deployment): Backend {
  return {
    stores: deployment.stores,
    label: `the stack ${deployment.stack} (${deployment.region})`,
    flags: deployment.flags,
    async isLive({ status, attempt }) {
      if (status !== "running" || !attempt) return false;
      return (await findExecution(deployment, attemptArn(deployment, attempt)))?.status === "RUNNING";
    },
    stop: (run) => stopRun(deployment, run),
    close: deployment.close,
  };
}
