/** Helpers that the speed benchmarks share. */
import { wholeNumber } from "../../src/base/format.ts";
import type { MeasuredRun } from "./run-optimizer.ts";
import { type Latency, type Server, startServer } from "./server.ts";

export const INSTANT: Latency = () => 0;

export async function withServer<T>(
  latency: Latency,
  work: (server: Server) => Promise<T>,
  callsPerSecond?: number,
): Promise<T> {
  const server = await startServer(latency, callsPerSecond);
  return work(server).finally(server.close);
}

export const secondsCell = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;
export const memoryCell = ({ megabytes }: MeasuredRun): string => `${wholeNumber(megabytes)} MB`;
