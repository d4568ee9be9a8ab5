import { RunError } from "../base/errors.ts";
import type { RunRef } from "../base/run-ref.ts";
import { leaseFromMonth } from "../budget/month.ts";
import type { Lifecycle } from "../run/ports.ts";
import { findSnapshot } from "../run/snapshot.ts";
import { findRun, isFinished, type RunRecord, statusKey } from "../run/status.ts";
import { updateRecord } from "../store/update.ts";
import { lockTask, releaseAttempt } from "./attempts.ts";
import type { CloudPorts } from "./ports.ts";
import { describeShortfall, excessesOf } from "./task-limits.ts";

async function holdTask(ports: CloudPorts, name: string, ref: RunRef): Promise<void> {
  const holder = await lockTask(ports, name, ref);
  if (holder.attempt !== ref.attempt) {
    // Start has named this attempt in the run's record, whose live attempt may be the holder.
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

/** Intake has done all this for the runs that it starts. An execution started by hand meets it here. */
async function began(ports: CloudPorts, ref: RunRef): Promise<void> {
  const { records, files, limits } = ports;
  const [run, snapshot] = await Promise.all([findRun(records, ref.runId), findSnapshot(files, ref.runId)]);
  if (!run || !snapshot) throw new RunError(`There is no run ${ref.runId}.`);
  if (isFinished(run.status)) throw new RunError(`Run ${ref.runId} has already finished.`);
  const { task } = snapshot;
  await holdTask(ports, task.name, ref);

  const [excess] = excessesOf(task, limits);
  if (excess) {
    throw new RunError(
      `The run's ${excess.setting} is ${task[excess.setting]}, and the stack allows ${excess.allowed}. ` +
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
