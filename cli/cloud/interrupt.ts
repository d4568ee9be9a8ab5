import { watchInterrupts } from "../interrupt.ts";

/** A second Ctrl-C prints `warning`, because a cloud run, unlike a laptop run, continues after this process ends. */
export function cloudInterrupt(notify: (text: string) => void, warning: string): ReturnType<typeof watchInterrupts> {
  const interrupts = watchInterrupts(() => notify(warning));
  interrupts.signal.addEventListener("abort", () => notify("Stopping the run on AWS. This takes a few seconds."));
  return interrupts;
}
