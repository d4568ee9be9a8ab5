import type { RunRef } from "../base/run-ref.ts";
import type { Key, Stores } from "../store/ports.ts";
import type { StackLimits } from "./limits.ts";
import type { Channel, Notice } from "./notice.ts";

export interface Execution {
  /** RUNNING, SUCCEEDED, FAILED, TIMED_OUT or ABORTED. */
  status: string;
  error?: string | null;
  cause?: string | null;
}

/** The executions of one state machine, by name. */
export interface Executions {
  /** Nothing for an unknown name, and perhaps for an execution that has only just started. */
  describe(name: string): Promise<Execution | undefined>;
  /** Does nothing if the name has been used. */
  start(name: string, input: object): Promise<void>;
}

/** What the code around a cloud run needs. */
export interface CloudPorts extends Stores {
  now(): number;
  limits: StackLimits;
  runs: Executions;
  /** What points an espo command at this stack. */
  cliFlags: string;
  send(channel: Channel, notice: Notice): Promise<void>;
  /** Runs the step of that name. Only in the functions that hear of endings. */
  cancelBatch?(ref: RunRef): Promise<void>;
  /** For a fault that the sweep will make up for. */
  warn(message: string, error: unknown): void;
}

/** All unfinished business shares a partition, so that an idle sweep finds nothing with one query. */
export const OPEN_PARTITION = "open";

export type OpenKind = "lock" | "watch" | "notice";

export const openKey = (kind: OpenKind, id: string): Key => ({ partition: OPEN_PARTITION, sort: `${kind}#${id}` });
