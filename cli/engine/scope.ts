import { setMaxListeners } from "node:events";
import type { Machine } from "./asl.ts";

export interface WorkflowOptions {
  /** Stands in for Lambda. `functionName` is the Task's FunctionName. Retry and Catch match a thrown error's `name`. */
  invoke(functionName: string, payload: unknown): Promise<unknown>;
  /** Reads the JSON array that an ItemReader names. */
  readItems(key: string): Promise<unknown[]>;
  signal?: AbortSignal;
  /** `$$.Execution.Name`, and the end of `$$.Execution.Id`. Default: a random id. */
  executionName?: string;
  /** Multiplies Wait and Retry delays, but not timeouts. Default: 1. */
  timeScale?: number;
  /** Called as each state is entered. `inChild` is true inside a Distributed Map, which has its own history. */
  onTransition?(stateName: string, payloadBytes: number, inChild: boolean): void;
}

/** The context that a machine passes to its nested machines. */
export interface Scope {
  options: WorkflowOptions;
  /** No new state or item starts after this signal aborts. */
  signal: AbortSignal;
  execution: { Id: string; Name: string; StartTime: string; Input: unknown };
  inChild: boolean;
  runMachine(machine: Machine, input: unknown, scope: Scope): Promise<unknown>;
  onChildFailure(error: Error): void;
}

export function newExecution(name: string, input: unknown): Scope["execution"] {
  const Id = `arn:aws:states:local:000000000000:execution:espo:${name}`;
  return { Id, Name: name, StartTime: new Date().toISOString(), Input: input };
}

/** Runs `work` with a controller that aborts when `parent` does. Avoids `AbortSignal.any`, which leaks on Node 20. */
export async function withController<T>(
  parent: AbortSignal | undefined,
  work: (controller: AbortController) => Promise<T>,
): Promise<T> {
  parent?.throwIfAborted();
  const controller = new AbortController();
  const forwardAbort = () => controller.abort(parent?.reason);
  // Remove the listener limit, because every running Map item adds a listener.
  setMaxListeners(0, controller.signal);
  parent?.addEventListener("abort", forwardAbort);
  try {
    return await work(controller);
  } finally {
    parent?.removeEventListener("abort", forwardAbort);
  }
}
