import type { RunRecord } from "../src/run/status.ts";
import type { Stores } from "../src/store/ports.ts";

export interface BackendOptions {
  cloud?: boolean;
  stack?: string;
  profile?: string;
  region?: string;
  /** Not a flag. Default: ESPO_HOME. */
  home?: string;
}

export interface Backend {
  stores: Stores;
  /** Follows "in", as in "No runs in the stack Espo (us-east-1)". */
  label: string;
  /** What points another command at this place, each flag after a space. */
  flags: string;
  /** Whether a process or an execution is at work on the run, whatever its record says. */
  isLive(run: RunRecord): Promise<boolean>;
  /** Returns once the run can start no further model call, and its ending is recorded. */
  stop(run: RunRecord): Promise<void>;
  /** For a run that has already ended. On AWS only the stack has the key that this takes. */
  stopBatch?(run: RunRecord): Promise<void>;
  close(): void;
}

export const STOPPED = { status: "stopped", error: { name: "Stopped", message: "The run was stopped." } } as const;
