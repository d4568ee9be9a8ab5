/** One execution watches a folder. The other events of a sync find it there, and end after one step. */

import { hashOf } from "../../base/hash.ts";
import type { Records } from "../../store/ports.ts";
import { updateRecord } from "../../store/update.ts";
import { type Executions, openKey } from "../ports.ts";

export interface Watch {
  prefix: string;
  execution: string;
  requestedAt: number;
}

interface WatchPorts {
  records: Records;
  intakes: Executions;
}

const watchKey = (prefix: string) => openKey("watch", hashOf(prefix));

/** False if a live execution is watching. Two watchers by mistake only cost time: the task's lock decides what runs. */
export async function takeWatch({ records, intakes }: WatchPorts, mine: Watch): Promise<boolean> {
  const watch = await updateRecord<Watch>(records, watchKey(mine.prefix), async (current) =>
    current && (await intakes.describe(current.execution))?.status === "RUNNING" ? undefined : mine,
  );
  return watch?.execution === mine.execution;
}

export async function dropWatch(records: Records, prefix: string, execution: string): Promise<void> {
  const stored = await records.get<Watch>(watchKey(prefix));
  if (stored?.value.execution === execution) await records.delete(watchKey(prefix), { ifRevision: stored.revision });
}

/** Other events have left their changes to this watcher, so one that died is replaced. One that was stopped is not. */
export async function reviveWatch({ records, intakes }: WatchPorts, watch: Watch): Promise<void> {
  const { prefix, execution, requestedAt } = watch;
  const status = (await intakes.describe(execution))?.status;
  if (status === "ABORTED") await dropWatch(records, prefix, execution);
  else if (status !== "RUNNING") {
    const name = `revived-${hashOf(execution)}`;
    await intakes.start(name, { folder: prefix, time: new Date(requestedAt).toISOString() });
  }
}
