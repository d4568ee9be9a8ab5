import { setTimeout as delay } from "node:timers/promises";
import type { ProgressEvent } from "../../src/run/ports.ts";
import { AccessError } from "./aws-problems.ts";

export interface Watch {
  signal: AbortSignal;
  report(event: ProgressEvent): void;
  /** The pause between two looks at the stack. */
  pollMs: number;
}

export const POLL_MS = 2000;
const MAX_FAILURES_IN_A_ROW = 30;

/**
 * Looks until `look` finds something, or returns undefined once the signal has aborted.
 * A run can take hours, so a dropped network or a laptop's nap does not end the wait.
 */
export async function poll<T>({ signal, report, pollMs }: Watch, look: () => Promise<T | undefined>) {
  for (let failures = 0; !signal.aborted; ) {
    try {
      const found = await look();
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
