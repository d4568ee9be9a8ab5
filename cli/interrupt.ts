import { EXIT } from "./environment.ts";

/** npx forwards the terminal's Ctrl-C, so one press can arrive twice. Signals this close together count as one. */
const SAME_PRESS_MS = 1000;

const SIGNALS = ["SIGINT", "SIGTERM"];

/**
 * The signal aborts on the first Ctrl-C, so that the run can record its ending and cancel its batch. A second Ctrl-C calls
 * `beforeExit`, and ends the process at once.
 */
export function watchInterrupts(beforeExit = () => {}): { signal: AbortSignal; close(): void } {
  const controller = new AbortController();
  let firstPressAt = 0;
  const interrupt = () => {
    if (!controller.signal.aborted) {
      firstPressAt = Date.now();
      controller.abort();
    } else if (Date.now() - firstPressAt > SAME_PRESS_MS) {
      beforeExit();
      process.exit(EXIT.interrupted);
    }
  };
  for (const name of SIGNALS) process.on(name, interrupt);
  return {
    signal: controller.signal,
    close() {
      for (const name of SIGNALS) process.off(name, interrupt);
    },
  };
}

export const interruptSignal = (): AbortSignal => watchInterrupts().signal;
