/** One line that redraws on a terminal, and plain lines in a log. */
import { dollars, duration } from "../src/base/format.ts";
import type { ProgressEvent } from "../src/run/ports.ts";
import { oneLine } from "./terminal.ts";

const REDRAW_MS = 200;
const LOG_EVERY_MS = 30_000;
const BAR_WIDTH = 16;
const CLEAR_LINE = "\r\u001B[2K";

export interface ProgressView {
  report(event: ProgressEvent): void;
  close(): void;
}

type Output = Pick<NodeJS.WriteStream, "write" | "isTTY" | "columns">;

export function showProgress(stream: Output): ProgressView {
  let phase: { name: string; total?: number; done: number; began: number } | undefined;
  let spentUsd = 0;

  const describe = (bar: boolean): string => {
    if (!phase) return "";
    const { name, total, done, began } = phase;
    const filled = total ? Math.min(BAR_WIDTH, Math.round((BAR_WIDTH * done) / total)) : 0;
    const rows = total && `${bar ? `${"█".repeat(filled).padEnd(BAR_WIDTH, "░")} ` : ""}${done}/${total} rows`;
    return [name, rows, `${dollars(spentUsd)} spent`, duration(Date.now() - began)].filter(Boolean).join("  ");
  };
  const print = (line: string) => stream.write(`${stream.isTTY ? CLEAR_LINE : ""}${line}\n`);
  const tick = () => {
    if (!phase) return;
    // A line that wraps could not be redrawn.
    if (stream.isTTY) stream.write(CLEAR_LINE + describe(true).slice(0, (stream.columns || 80) - 1));
    else print(describe(false));
  };
  const endPhase = () => phase && print(describe(false));
  const timer = setInterval(tick, stream.isTTY ? REDRAW_MS : LOG_EVERY_MS).unref();

  return {
    report(event) {
      if (event.type === "notice") print(oneLine(event.text));
      else if (event.type === "spent") spentUsd += event.usd;
      else if (event.type === "scored" && phase) phase.done++;
      else if (event.type === "phase" && (event.total || event.phase !== phase?.name)) {
        endPhase();
        phase = { name: event.phase, total: event.total, done: 0, began: Date.now() };
      }
    },
    close() {
      clearInterval(timer);
      endPhase();
      phase = undefined;
    },
  };
}
