/** What becomes of the batch of a run that has ended early. */

import { resultBase } from "../results/assemble.ts";
import type { Run } from "../run/run.ts";
import { findSnapshot } from "../run/snapshot.ts";
import { findRun, type RunRecord, statusKey } from "../run/status.ts";
import { resultsPath } from "../store/keys.ts";
import type { Stores } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";
import { findOpenOrder } from "./batch-records.ts";
import { follow } from "./poll.ts";

/** A cancelled batch first finishes the calls that it has begun. */
const PAUSES_MS = [500, 1500, 3000, 5000];

/**
 * Cancels a stopped run's batch, and keeps what it had answered.
 * A failed run's batch goes on for the resume, unless the user has `asked` for a stop.
 */
export async function windUp(run: Run, { asked = false } = {}): Promise<void> {
  const { records, sleep, signal } = run.ports;
  for (const pause of [...PAUSES_MS, undefined]) {
    const [order, record] = await Promise.all([findOpenOrder(records, run.ref.runId), findRun(records, run.ref.runId)]);
    if (!order || record?.status === "running") return;
    const cancel = asked || record?.status === "stopped";
    if ((await follow(run, order, { cancel })) || !cancel || !order.id || !pause) return;
    await sleep(pause, signal);
  }
}

/** Brings an ended run's cost up to date, since its batch is settled after its result is written. */
export async function restateCost({ records, files }: Stores, runId: string): Promise<void> {
  const [run, snapshot] = await Promise.all([findRun(records, runId), findSnapshot(files, runId)]);
  if ((run?.status !== "stopped" && run?.status !== "failed") || !snapshot) return;
  const { status, error, kind, attempt } = run;
  const result = { ...(await resultBase(records, runId, snapshot)), status, error, kind, verdict: null };
  await files.write(`${resultsPath(run.name, runId)}result.json`, `${JSON.stringify(result, null, 2)}\n`);
  await updateRecord<RunRecord>(records, statusKey(runId), (now) =>
    now && now.attempt === attempt ? { ...now, costUsd: result.usage.costUsd } : undefined,
  );
}
