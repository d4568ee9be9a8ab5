/** What becomes of the batch of a run that has ended early. */

import type { Run } from "../run/run.ts";
import { findRun } from "../run/status.ts";
import { findOpenBatch } from "./batch-records.ts";
import { pollBatch } from "./poll.ts";

/** A cancelled batch first finishes the calls that it has begun. */
const PAUSES_MS = [500, 1500, 3000, 5000];

/**
 * Cancels a stopped run's batch, and keeps what it had answered.
 * A failed run's batch goes on for the resume, unless the user has `asked` for a stop.
 */
export async function cancelBatch(run: Run, { asked = false } = {}): Promise<void> {
  const { records, sleep, signal } = run.ports;
  for (const pause of [...PAUSES_MS, undefined]) {
    const [order, record] = await Promise.all([findOpenBatch(records, run.ref.runId), findRun(records, run.ref.runId)]);
    if (!order || record?.status === "running") return;
    const cancel = asked || record?.status === "stopped";
    if ((await pollBatch(run, order, { cancel })) || !cancel || !order.id || !pause) return;
    await sleep(pause, signal);
  }
}
