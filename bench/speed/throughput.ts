/** Measures whole espo runs: with a server that answers instantly, with a rate limit, and with stored replies. */

import { whole } from "../../src/report/measures.ts";
import { table } from "../markdown-table.ts";
import { INSTANT, memory, seconds, withServer } from "./harness.ts";
import { type Outcome, runEspo, writeTask } from "./sides.ts";

const RATE_LIMIT_CASES = [
  { limit: 20, rows: { train: 35, validation: 15, test: 40 } },
  { limit: 60, rows: { train: 70, validation: 30, test: 300 } },
];

export async function instant(): Promise<string> {
  const lines: string[][] = [];
  for (const size of [600, 6000]) {
    const folder = writeTask({ train: 0.35 * size, validation: 0.25 * size, test: 0.4 * size }, { maxCostUsd: 25 });
    const outcome = await withServer(INSTANT, (server) => runEspo(server, folder));
    const { calls, began, ended, cpuMs } = outcome;
    const times = [ended - began, cpuMs].map((ms) => `${(ms / calls.length).toFixed(2)} ms`);
    const rate = (1000 * calls.length) / (ended - began);
    lines.push([`${whole(size)} rows`, whole(calls.length), whole(rate), ...times, memory(outcome)]);
  }
  return table(["Task size", "Calls", "Calls per second", "Time per call", "CPU time per call", "Peak memory"], lines);
}

export async function limited(): Promise<string> {
  const lines: string[][] = [];
  const latency = () => 200;
  for (const { limit, rows } of RATE_LIMIT_CASES) {
    const { calls, throttled } = await withServer(latency, (server) => runEspo(server, writeTask(rows)), limit);
    const ms = (calls.at(-1)?.at ?? 0) - (calls[0]?.at ?? 0);
    // The server's token bucket starts full, which allows one extra second of calls.
    const share = calls.length / (limit * (ms / 1000 + 1));
    lines.push([
      `${limit} calls per second`,
      whole(calls.length),
      whole(throttled),
      seconds(ms),
      `${whole(100 * share)}%`,
    ]);
  }
  return table(["Rate limit", "Calls answered", "Calls throttled", "Time", "Share of the limit"], lines);
}

export function again(): Promise<string> {
  const folder = writeTask({ train: 70, validation: 30, test: 100 });
  const line = (name: string, { calls, began, ended }: Outcome) => [name, whole(calls.length), seconds(ended - began)];
  return withServer(INSTANT, async (server) => {
    const lines = [line("First run", await runEspo(server, folder)), line("Second run", await runEspo(server, folder))];
    return table(["The same task twice", "Calls", "Time"], lines);
  });
}
