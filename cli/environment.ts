import { resolve } from "node:path";

export const EXIT = { finished: 0, failed: 1, badInput: 2, gateFailed: 3, noRequest: 3, interrupted: 130 } as const;

export const espoHome = (): string => resolve(process.env.ESPO_HOME || ".espo");

/**
 * Returns a signal that aborts on the first Ctrl-C, so that the run can save its work. A second Ctrl-C ends the process
 * at once, which is also safe.
 */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => controller.abort());
  return controller.signal;
}
