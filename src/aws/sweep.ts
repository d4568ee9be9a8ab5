/** Makes up for lost events and for steps that died. While nothing runs, it is two reads. */

import { MINUTE_MS } from "../base/time.ts";
import { resettleMonth } from "../budget/month.ts";
import { freeIfEnded } from "./attempts.ts";
import { windUpInCloud } from "./batches.ts";
import { reviveWatch, type Watch } from "./intake/watch.ts";
import { deliver, type Unsent } from "./outbox.ts";
import { type CloudPorts, type Executions, OPEN_PARTITION, type OpenKind } from "./ports.ts";
import type { TaskLock } from "./task-lock.ts";

/** Until then, whoever queued a notice may still be sending it. */
const SENDING_MS = 5 * MINUTE_MS;

export async function sweepRuns(ports: CloudPorts & { intakes: Executions }): Promise<void> {
  const open = await ports.records.query(OPEN_PARTITION);
  const all = <T>(kind: OpenKind) =>
    open.filter(({ sort }) => sort.startsWith(`${kind}#`)).map(({ value }) => value as T);
  const overdue = all<Unsent>("notice").filter(({ queuedAt }) => ports.now() - queuedAt >= SENDING_MS);
  const chores: (() => Promise<unknown>)[] = [
    ...all<TaskLock>("lock").map((lock) => () => freeIfEnded(ports, lock)),
    ...all<Watch>("watch").map((watch) => () => reviveWatch(ports, watch)),
    ...overdue.map((unsent) => () => deliver(ports, unsent)),
    async () => {
      // Each is a chore of its own, so that one run's fault leaves no other's batch running.
      for (const ref of await resettleMonth(ports.records, ports.now())) chores.push(() => windUpInCloud(ports, ref));
    },
  ];

  const errors: unknown[] = [];
  for (const chore of chores) await chore().catch((error) => errors.push(error));
  for (const error of errors) ports.warn("The sweep left something for its next turn", error);
  if (errors.length > 0) throw new AggregateError(errors, "The sweep could not finish.");
}
