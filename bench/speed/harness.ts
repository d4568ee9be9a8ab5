/** Helpers that the speed benchmarks share. */
import { whole } from "../../src/report/measures.ts";
import { type Latency, type Server, startServer } from "./server.ts";
import type { Outcome } from "./sides.ts";

export const INSTANT: Latency = () => 0;

export async function withServer<T>(
  latency: Latency,
  work: (server: Server) => Promise<T>,
  callsPerSecond?: number,
): Promise<T> {
  const server = await startServer(latency, callsPerSecond);
  return work(server).finally(server.close);
}

export const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;
export const memory = ({ megabytes }: Outcome): string => `${whole(megabytes)} MB`;
