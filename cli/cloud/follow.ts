import type { DescribeExecutionOutput } from "@aws-sdk/client-sfn";
import { times } from "es-toolkit/compat";
import { type Progress, readProgress } from "../../src/aws/progress.ts";
import type { RunRef } from "../../src/base/run-ref.ts";
import { endEarly } from "../../src/lifecycle/ending.ts";
import { findRun } from "../../src/run/status.ts";
import type { Deployment } from "./connect.ts";
import { attemptArn, findExecution } from "./executions.ts";
import { poll, type Watch } from "./polling.ts";

/** Step Functions shows a new execution late, and the stack takes a moment to record an abort or a time-out. */
const LOOKS_BEFORE_LOST = 15;

/** Turns readings of stored progress into the events that a laptop run reports. */
export function progressRelay(report: Watch["report"]): (now: Progress) => void {
  let last: Progress | undefined;
  const scored = (rows: number) => times(rows, () => report({ type: "scored" }));
  return (now) => {
    if (now.spentUsd !== (last?.spentUsd ?? 0)) report({ type: "spent", usd: now.spentUsd - (last?.spentUsd ?? 0) });
    if (last?.phase === now.phase && last.total === now.total && last.done <= now.done) scored(now.done - last.done);
    else {
      // A phase's last rows are scored between two readings.
      if (last?.total) scored(last.total - last.done);
      report({ type: "phase", phase: now.phase, total: now.total });
      scored(now.done);
    }
    last = now;
  };
}

async function recordLostRun(deployment: Deployment, ref: RunRef, execution?: DescribeExecutionOutput): Promise<void> {
  const how = [execution?.status ?? "not found", execution?.error].filter(Boolean).join(", ");
  const message = `The run's execution ended (${how}) without recording why. See ${attemptArn(deployment, ref.attempt)}.`;
  const status = execution?.status === "ABORTED" ? "stopped" : "failed";
  await endEarly(deployment.stores, ref, { status, error: { name: "ExecutionEnded", message } }, Date.now());
}

/** Returns once the run has an ending, or the signal has aborted. */
export async function followRun(deployment: Deployment, runId: string, watch: Watch): Promise<void> {
  const { records } = deployment.stores;
  const relay = progressRelay(watch.report);
  let idleLooks = 0;
  await poll(watch, async () => {
    const run = await findRun(records, runId);
    if (run?.status !== "running" || !run.attempt) return true;
    relay(await readProgress(records, runId));
    const execution = await findExecution(deployment, attemptArn(deployment, run.attempt));
    idleLooks = execution?.status === "RUNNING" ? 0 : idleLooks + 1;
    if (idleLooks >= LOOKS_BEFORE_LOST) await recordLostRun(deployment, { runId, attempt: run.attempt }, execution);
    return idleLooks >= LOOKS_BEFORE_LOST || undefined;
  });
}
