/** Cancels a stopped run's batch. A failed run's batch keeps running for a resume, unless the user asks to stop it. */

import type { Run } from "../run/run.ts";
import { findRun } from "../run/status.ts";
import { findOpenBatch } from "./batch-records.ts";
import { pollBatch } from "./poll.ts";

/** The waits between polls after cancelling. A cancelled batch first finishes the calls that it has begun. */
const PAUSES_MS = [500, 1500, 3000, 5000];

/**
 * Cancels a stopped run's batch, and stores the replies that it already has. A failed run's batch keeps running, so
 * that a resumed run can use it. Set `asked` to cancel that one too, when the user asks to stop it.
 */
export async function cancelBatch(run: Run, { asked = false } = {}): Promise<void> {
  const { records, sleep, signal } = run.ports;
  for (const pauseMs of [...PAUSES_MS, undefined]) {
    const [batch, runRecord] = await Promise.all([
      findOpenBatch(records, run.ref.runId),
      findRun(records, run.ref.runId),
    ]);
    if (!batch || runRecord?.status === "running") return;
    const cancel = asked || runRecord?.status === "stopped";
    if ((await pollBatch(run, batch, { cancel })) || !cancel || !batch.id || !pauseMs) return;
    await sleep(pauseMs, signal);
  }
}
