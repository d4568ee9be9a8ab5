import type { RunRef } from "../base/run-ref.ts";
import type { CustomMetrics } from "../metrics/custom.ts";
import type { Models } from "../models/port.ts";
import type { Stores } from "../store/ports.ts";
import type { Host } from "./host-port.ts";

export type ProgressEvent =
  /** `total` counts the pairs of prompt and row to score, where the phase scores any. */
  | { type: "phase"; phase: string; total?: number }
  | { type: "scored" }
  | { type: "spent"; usd: number }
  | { type: "notice"; text: string };

/** What a deployment does around a run. Either may be called more than once for an attempt. */
export interface Lifecycle {
  /** Before anything is spent. Throws to refuse the run. */
  began(ref: RunRef): Promise<void>;
  /** After the run's status and result are stored. */
  ended(ref: RunRef): Promise<void>;
}

/** Everything outside a step. Steps never read the environment. */
export interface Ports extends Stores {
  models: Models;
  /** Absent where no custom metric can run. */
  customMetrics?: CustomMetrics;
  now(): number;
  sleep(ms: number, signal: AbortSignal): Promise<void>;
  signal: AbortSignal;
  /** When this step must have returned, in epoch milliseconds. Infinite on a laptop. */
  deadline: number;
  /** How many steps of one run may run at once. */
  maxWorkers: number;
  report(event: ProgressEvent): void;
  /** Absent on a laptop. */
  lifecycle?: Lifecycle;
  /** Absent on a laptop, and in functions that run no host step. */
  host?: Host;
}
