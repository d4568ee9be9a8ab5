/** The interface through which commands read and stop runs, on the laptop or in the cloud. */
import type { RunRecord } from "../src/run/status.ts";
import type { Stores } from "../src/store/ports.ts";

export interface BackendOptions {
  cloud?: boolean;
  stack?: string;
  profile?: string;
  region?: string;
  /** The laptop's data folder, which has no CLI flag. Default: ESPO_HOME. */
  home?: string;
}

export interface Backend {
  stores: Stores;
  /** The laptop's home folder. Absent in the cloud. */
  home?: string;
  /** The backend's name in messages, such as "the stack Espo (us-east-1)". */
  label: string;
  /** The flags that select this backend, for suggested commands. Each flag starts with a space. */
  flags: string;
  /** Whether a process or an execution is working on the run now. The run's record may be out of date. */
  isLive(run: RunRecord): Promise<boolean>;
  /** Stops the run, and resolves once its end is recorded. A cloud run may start calls for 10 more seconds. */
  stop(run: RunRecord): Promise<void>;
  /** Cancels the batch of a run that has already ended. Absent in the cloud, where only the stack has the API key. */
  stopBatch?(run: RunRecord): Promise<void>;
  close(): void;
}

export const STOPPED = { status: "stopped", error: { name: "Stopped", message: "The run was stopped." } } as const;
