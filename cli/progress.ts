/** Shows a run's progress: as one redrawn line on a terminal, and as plain lines in a log. */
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
  let phase: { name: string; total?: number; done: number; startedAt: number } | undefined;
  let spentUsd = 0;

  const describe = (withBar: boolean): string => {
    if (!phase) return "";
    const { name, total, done, startedAt } = phase;
    const filled = total ? Math.min(BAR_WIDTH, Math.round((BAR_WIDTH * done) / total)) : 0;
    const rows = total && `${withBar ? `${"█".repeat(filled).padEnd(BAR_WIDTH, "░")} ` : ""}${done}/${total} rows`;
    return [name, rows, `${dollars(spentUsd)} spent`, duration(Date.now() - startedAt)].filter(Boolean).join("  ");
  };
  const print = (line: string) => stream.write(`${stream.isTTY ? CLEAR_LINE : ""}${line}\n`);
  const tick = () => {
    if (!phase) return;
    // Cut the line to the terminal's width, because a wrapped line cannot be redrawn.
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
        phase = { name: event.phase, total: event.total, done: 0, startedAt: Date.now() };
      }
    },
    close() {
      clearInterval(timer);
      endPhase();
      phase = undefined;
    },
  };
}
