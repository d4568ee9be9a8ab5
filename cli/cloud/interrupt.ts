import { EXIT } from "../environment.ts";

/** npx forwards the terminal's Ctrl-C, so one press can arrive twice. Signals this close together count as one. */
const SAME_PRESS_MS = 1000;

const SIGNALS = ["SIGINT", "SIGTERM"];

/**
 * Returns a signal that aborts on the first Ctrl-C. A second Ctrl-C prints `warning` and exits. The warning is needed
 * because a cloud run, unlike a laptop run, continues after this process ends.
 */
export function cloudInterrupt(
  notify: (text: string) => void,
  warning: string,
): { signal: AbortSignal; close(): void } {
  const controller = new AbortController();
  let firstPressAt = 0;
  const interrupt = () => {
    if (!controller.signal.aborted) {
      firstPressAt = Date.now();
      notify("Stopping the run on AWS. This takes a few seconds.");
      controller.abort();
    } else if (Date.now() - firstPressAt > SAME_PRESS_MS) {
      notify(warning);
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
