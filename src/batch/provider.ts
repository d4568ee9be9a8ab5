import { RunError } from "../base/errors.ts";
import { MINUTE_MS } from "../base/time.ts";
import type { Batches } from "../models/batches.ts";
import type { CallOptions } from "../models/model.ts";
import type { Run } from "../run/run.ts";

/** The timeout for each request to the batch API. */
export const BATCH_API_TIMEOUT_MS = 4 * MINUTE_MS;

export async function batchesOf({ ports }: Run): Promise<Batches> {
  const batches = await ports.models.batches?.();
  if (!batches) throw new RunError('These models take no batches. Remove "batch" from the task.');
  return batches;
}

export const batchCallOptions = ({ ports }: Run): CallOptions => ({
  signal: ports.signal,
  timeoutMs: BATCH_API_TIMEOUT_MS,
});
