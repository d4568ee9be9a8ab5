/** What a valid folder under tasks/ leads to. A string is the reason to start nothing. */

import { isFinished } from "../../run/status.ts";
import { findCurrentVersion } from "../../versions/current-version.ts";
import { findScheduled, schedule, unschedule } from "../nightly/scheduled-tasks.ts";
import type { CloudPorts } from "../ports.ts";
import { type Admission, runAdmission, type Written } from "./admission.ts";
import { dueCheck } from "./due-drift-check.ts";
import { findOwnRun, reseededAdmission } from "./reseed.ts";
import type { IntakeState } from "./state.ts";

export async function chooseForUpload(
  ports: CloudPorts,
  { prefix, seen }: IntakeState,
  written: Written,
): Promise<Admission | string> {
  const { records } = ports;
  const { name } = written.loaded.task;
  if (written.loaded.task.schedule) {
    await schedule(records, { prefix, name, seen, uploadedAt: ports.now() });
    // Applications cannot wait a night for their first current.json.
    return (await findCurrentVersion(records, name))
      ? "The task waits for the nightly tick."
      : runAdmission(ports, written);
  }
  await unschedule(records, prefix, Number.POSITIVE_INFINITY);
  // Taking the schedule away is no reason to run the same task again with its own seed.
  const own = await findOwnRun(records, written);
  return own && own.runId !== written.runId && isFinished(own.status)
    ? "The task has not changed since its last nightly run."
    : runAdmission(ports, written);
}

export async function chooseForTick(
  ports: CloudPorts,
  { prefix, requestedAt }: IntakeState,
  written: Written,
): Promise<Admission | string> {
  const { records } = ports;
  if (!written.loaded.task.schedule) {
    await unschedule(records, prefix, requestedAt);
    return "The task has no schedule.";
  }
  const own = await findOwnRun(records, written);
  if (!own) return reseededAdmission(ports, written);

  const endedAt = own.endedAt ?? own.createdAt;
  // Whoever stopped a run did not want it to spend, until they upload the task again.
  const leftStopped = own.status === "stopped" && ((await findScheduled(records, prefix))?.uploadedAt ?? 0) <= endedAt;
  if (isFinished(own.status) || leftStopped) {
    return dueCheck(ports, written.loaded, { lastRunAt: endedAt, requestedAt });
  }
  return own.runId === written.runId ? runAdmission(ports, written) : reseededAdmission(ports, written);
}
