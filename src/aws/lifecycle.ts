/** What happens on AWS when a run begins and ends: the task's lock, the stack's limits and the monthly budget. */
import { RunError } from "../base/errors.ts";
import type { RunRef } from "../base/run-ref.ts";
import { leaseFromMonth } from "../budget/month.ts";
import type { Lifecycle } from "../run/ports.ts";
import { findSnapshot } from "../run/snapshot.ts";
import { findRun, isFinished, type RunRecord, statusKey } from "../run/status.ts";
import { updateRecord } from "../store/update.ts";
import { lockTask, releaseAttempt } from "./attempts.ts";
import type { CloudPorts } from "./ports.ts";
import { describeShortfall, exceededLimits } from "./task-limits.ts";

async function requireTaskLock(ports: CloudPorts, name: string, ref: RunRef): Promise<void> {
  const holder = await lockTask(ports, name, ref);
  if (holder.attempt !== ref.attempt) {
    // The Start state wrote this attempt into the run's record. Put back the attempt that is really running.
    if (holder.runId === ref.runId) {
      await updateRecord<RunRecord>(ports.records, statusKey(ref.runId), (run) =>
        run?.attempt === ref.attempt ? { ...run, attempt: holder.attempt } : undefined,
      );
    }
    throw new RunError(`${name} already has an active run, in the execution ${holder.attempt}.`);
  }
  const execution = await ports.runs.describe(ref.attempt);
  if (execution && execution.status !== "RUNNING") {
    throw new RunError(`The attempt ${ref.attempt} has ended. Upload or submit the task again to resume the run.`);
  }
}

/** Locks the task and checks the limits. Intake has already done both, unless a user started the execution by hand. */
async function began(ports: CloudPorts, ref: RunRef): Promise<void> {
  const { records, files, limits } = ports;
  const [run, snapshot] = await Promise.all([findRun(records, ref.runId), findSnapshot(files, ref.runId)]);
  if (!run || !snapshot) throw new RunError(`There is no run ${ref.runId}.`);
  if (isFinished(run.status)) throw new RunError(`Run ${ref.runId} has already finished.`);
  const { task } = snapshot;
  await requireTaskLock(ports, task.name, ref);

  const [exceeded] = exceededLimits(task, limits);
  if (exceeded) {
    throw new RunError(
      `The run's ${exceeded.setting} is ${task[exceeded.setting]}, and the stack allows ${exceeded.allowed}. ` +
        "Upload or submit the task again, and it will be lowered.",
    );
  }
  const claim = { ...ref, capUsd: task.maxCostUsd, monthlyUsd: limits.maxMonthlyCostUsd };
  const shortfall = await leaseFromMonth(records, claim, ports.now());
  if (shortfall) {
    const { cause, fix } = describeShortfall(shortfall, limits);
    throw new RunError(`${cause} ${fix}`);
  }
}

export const cloudLifecycle = (ports: CloudPorts): Lifecycle => ({
  began: (ref) => began(ports, ref),
  ended: (ref) => releaseAttempt(ports, ref),
});
