import { setTimeout as delay } from "node:timers/promises";
import type { ProgressEvent } from "../../src/run/ports.ts";
import { AccessError } from "./aws-problems.ts";

export interface PollOptions {
  signal: AbortSignal;
  report(event: ProgressEvent): void;
  /** The pause between two polls. */
  pollMs: number;
}

export const POLL_MS = 2000;
const MAX_FAILURES_IN_A_ROW = 30;

/**
 * Calls `check` until it returns a value, or returns undefined when the signal aborts. Most errors are retried: a run
 * can take hours, and the network may drop or the laptop may sleep in that time.
 */
export async function pollUntil<T>({ signal, report, pollMs }: PollOptions, check: () => Promise<T | undefined>) {
  for (let failures = 0; !signal.aborted; ) {
    try {
      const found = await check();
      if (found !== undefined) return found;
      failures = 0;
    } catch (error) {
      if (error instanceof AccessError || ++failures === MAX_FAILURES_IN_A_ROW) throw error;
      if (failures === 1) report({ type: "notice", text: "AWS did not answer. Trying again." });
    }
    await delay(pollMs, undefined, { signal }).catch(() => {});
  }
  return undefined;
}
