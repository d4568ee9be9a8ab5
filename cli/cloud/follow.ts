/** Polls a cloud run until it ends, and reports its progress. */
import type { DescribeExecutionOutput } from "@aws-sdk/client-sfn";
import { times } from "es-toolkit/compat";
import { type Progress, readProgress } from "../../src/aws/progress.ts";
import type { RunRef } from "../../src/base/run-ref.ts";
import { endEarly } from "../../src/lifecycle/ending.ts";
import { findRun } from "../../src/run/status.ts";
import type { Deployment } from "./connect.ts";
import { attemptArn, findExecution } from "./executions.ts";
import { type PollOptions, pollUntil } from "./polling.ts";

/**
 * How many polls in a row may find no running execution before the run counts as lost. A new execution appears late,
 * and the stack takes a moment to record an abort or a timeout.
 */
const MAX_IDLE_POLLS = 15;

/** Returns a function that converts each poll's stored progress into the events that a laptop run would report. */
export function progressRelay(report: PollOptions["report"]): (current: Progress) => void {
  let previous: Progress | undefined;
  const reportScored = (rows: number) => times(rows, () => report({ type: "scored" }));
  return (current) => {
    if (current.spentUsd !== (previous?.spentUsd ?? 0))
      report({ type: "spent", usd: current.spentUsd - (previous?.spentUsd ?? 0) });
    if (previous?.phase === current.phase && previous.total === current.total && previous.done <= current.done)
      reportScored(current.done - previous.done);
    else {
      // The previous phase finished between two polls, so report its remaining rows first.
      if (previous?.total) reportScored(previous.total - previous.done);
      report({ type: "phase", phase: current.phase, total: current.total });
      reportScored(current.done);
    }
    previous = current;
  };
}

async function recordLostRun(deployment: Deployment, ref: RunRef, execution?: DescribeExecutionOutput): Promise<void> {
  const details = [execution?.status ?? "not found", execution?.error].filter(Boolean).join(", ");
  const message = `The run's execution ended (${details}) without recording why. See ${attemptArn(deployment, ref.attempt)}.`;
  const status = execution?.status === "ABORTED" ? "stopped" : "failed";
  await endEarly(deployment.stores, ref, { status, error: { name: "ExecutionEnded", message } }, Date.now());
}

/** Resolves when the run has ended or the signal has aborted. */
export async function followRun(deployment: Deployment, runId: string, options: PollOptions): Promise<void> {
  const { records } = deployment.stores;
  const relay = progressRelay(options.report);
  let idlePolls = 0;
  await pollUntil(options, async () => {
    const run = await findRun(records, runId);
    if (run?.status !== "running" || !run.attempt) return true;
    relay(await readProgress(records, runId));
    const execution = await findExecution(deployment, attemptArn(deployment, run.attempt));
    idlePolls = execution?.status === "RUNNING" ? 0 : idlePolls + 1;
    if (idlePolls >= MAX_IDLE_POLLS) await recordLostRun(deployment, { runId, attempt: run.attempt }, execution);
    return idlePolls >= MAX_IDLE_POLLS || undefined;
  });
}
