/** Periodic cleanup after lost events and crashed handlers. When nothing is running, a sweep costs two reads. */

import { MINUTE_MS } from "../base/time.ts";
import { resettleMonth } from "../budget/month.ts";
import { unlockIfEnded } from "./attempts.ts";
import { cancelBatchInCloud } from "./batches.ts";
import { type FolderWatch, reviveWatch } from "./intake/watch.ts";
import { deliverQueuedNotice, type UnsentNotice } from "./outbox.ts";
import { type CloudPorts, type Executions, OPEN_PARTITION, type OpenKind } from "./ports.ts";
import type { TaskLock } from "./task-lock.ts";

/** For this long after a notice is queued, the original sender may still be sending it. */
const SEND_GRACE_MS = 5 * MINUTE_MS;

export async function sweepRuns(ports: CloudPorts & { intakes: Executions }): Promise<void> {
  const open = await ports.records.query(OPEN_PARTITION);
  const recordsOfKind = <T>(kind: OpenKind) =>
    open.filter(({ sort }) => sort.startsWith(`${kind}#`)).map(({ value }) => value as T);
  const overdue = recordsOfKind<UnsentNotice>("notice").filter(
    ({ queuedAt }) => ports.now() - queuedAt >= SEND_GRACE_MS,
  );
  const jobs: (() => Promise<unknown>)[] = [
    ...recordsOfKind<TaskLock>("lock").map((lock) => () => unlockIfEnded(ports, lock)),
    ...recordsOfKind<FolderWatch>("watch").map((watch) => () => reviveWatch(ports, watch)),
    ...overdue.map((unsent) => () => deliverQueuedNotice(ports, unsent)),
    async () => {
      // Add one job per run, so that a failure for one run does not leave another run's batch running.
      for (const ref of await resettleMonth(ports.records, ports.now()))
        jobs.push(() => cancelBatchInCloud(ports, ref));
    },
  ];

  const errors: unknown[] = [];
  for (const job of jobs) await job().catch((error) => errors.push(error));
  for (const error of errors) ports.warn("A cleanup job failed, and the next sweep will retry it", error);
  if (errors.length > 0) throw new AggregateError(errors, "The sweep could not finish.");
}
