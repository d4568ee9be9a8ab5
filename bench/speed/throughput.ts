/** Measures whole espo runs: with a server that answers instantly, with a rate limit, and with stored replies. */

import { wholeNumber } from "../../src/base/format.ts";
import { markdownTable } from "../markdown-table.ts";
import { INSTANT, memoryCell, secondsCell, withServer } from "./harness.ts";
import { type MeasuredRun, runEspo, writeTask } from "./run-optimizer.ts";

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
    lines.push([
      `${wholeNumber(size)} rows`,
      wholeNumber(calls.length),
      wholeNumber(rate),
      ...times,
      memoryCell(outcome),
    ]);
  }
  return markdownTable(
    ["Task size", "Calls", "Calls per second", "Time per call", "CPU time per call", "Peak memory"],
    lines,
  );
}

export async function limited(): Promise<string> {
  const lines: string[][] = [];
  const latency = () => 200;
  for (const { limit, rows } of RATE_LIMIT_CASES) {
    const { calls, throttled } = await withServer(latency, (server) => runEspo(server, writeTask(rows)), {
      callsPerSecond: limit,
    });
    const ms = (calls.at(-1)?.arrivedAt ?? 0) - (calls[0]?.arrivedAt ?? 0);
    // The server's token bucket starts full, which allows one extra second of calls.
    const share = calls.length / (limit * (ms / 1000 + 1));
    lines.push([
      `${limit} calls per second`,
      wholeNumber(calls.length),
      wholeNumber(throttled),
      secondsCell(ms),
      `${wholeNumber(100 * share)}%`,
    ]);
  }
  return markdownTable(["Rate limit", "Calls answered", "Calls throttled", "Time", "Share of the limit"], lines);
}

export function again(): Promise<string> {
  const folder = writeTask({ train: 70, validation: 30, test: 100 });
  const line = (name: string, { calls, began, ended }: MeasuredRun) => [
    name,
    wholeNumber(calls.length),
    secondsCell(ended - began),
  ];
  return withServer(INSTANT, async (server) => {
    const lines = [line("First run", await runEspo(server, folder)), line("Second run", await runEspo(server, folder))];
    return markdownTable(["The same task twice", "Calls", "Time"], lines);
  });
}
