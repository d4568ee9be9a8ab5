/** Helpers that the speed benchmarks share. */
import { wholeNumber } from "../../src/base/format.ts";
import { MAX_CALLS_IN_FLIGHT, type MeasuredRun } from "./run-optimizer.ts";
import { type Latency, type Server, type ServerOptions, startServer } from "./server.ts";

export const INSTANT: Latency = () => 0;

export const LATENCIES: Record<string, Latency> = {
  flat: ({ kind }) => (kind === "student" ? 200 : 2000),
  "by tokens": ({ inputTokens, outputTokens }) => 150 + 0.1 * inputTokens + 15 * outputTokens,
};

export const SEARCH_ROWS = { train: 70, validation: 30 };

export const searchMs = ({ began, chosen }: MeasuredRun): number => chosen - began;

/** Keeps only the calls made before the winner was chosen. Throws if too many calls were in flight. */
export function searchPhaseOf(run: MeasuredRun): MeasuredRun {
  if (run.peakInFlight > MAX_CALLS_IN_FLIGHT) throw new Error(`${run.peakInFlight} calls were in flight at once.`);
  return { ...run, calls: run.calls.filter(({ arrivedAt }) => arrivedAt < run.chosen) };
}

export async function withServer<T>(
  latency: Latency,
  work: (server: Server) => Promise<T>,
  options?: ServerOptions,
): Promise<T> {
  const server = await startServer(latency, options);
  return work(server).finally(server.close);
}

export const secondsCell = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;
export const memoryCell = ({ megabytes }: MeasuredRun): string => `${wholeNumber(megabytes)} MB`;
