/** The only file that imports aws-local-stepfunctions, which this folder calls "the library". */
import { ExecutionError, ExecutionTimeoutError, StateMachine } from "aws-local-stepfunctions";
import type { Machine, State, Template } from "./asl.ts";
import { terminalError } from "./failure.ts";

// A polyfill for Node 20. `Promise.withResolvers` is the only Node 22 feature that the library uses.
(Promise as { withResolvers?: unknown }).withResolvers ??= () => {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
};

/** The longest that a Node timer can wait: 24 days. */
const MAX_TIMEOUT_SECONDS = 2_147_483;

export type Handler = (input: never) => Promise<unknown>;

/** A state's definition and, for a Task state, its handler. */
export interface LocalState {
  state: State;
  handler?: Handler;
}

interface LocalMachine {
  startAt: string;
  states: Map<string, LocalState>;
  timeoutSeconds?: number;
}

/**
 * Runs a machine with the library. If a state fails, rejects with that state's own error. On an abort, rejects at once,
 * without waiting for running handlers.
 */
export async function executeMachine(
  localMachine: LocalMachine,
  input: unknown,
  context: object,
  signal?: AbortSignal,
) {
  const definition: Machine = { StartAt: localMachine.startAt, States: {} };
  const handlers: Record<string, Handler> = {};
  if (localMachine.timeoutSeconds) definition.TimeoutSeconds = limitTimeout(localMachine.timeoutSeconds);
  for (const [name, { state, handler }] of localMachine.states) {
    // Without a local handler, the library would call the real Lambda service.
    if (state.Type === "Task" && !handler) throw new Error(`The Task ${name} has no local handler.`);
    if (handler) handlers[name] = handler;
    definition.States[name] = handler ? { ...state, TimeoutSeconds: limitTimeout(state.TimeoutSeconds) } : state;
  }

  const machine = new StateMachine(definition as never, { validationOptions: { noValidate: true } });
  const overrides = { taskResourceLocalHandlers: handlers };
  const execution = machine.run(input as never, { context, overrides } as never);
  signal?.addEventListener("abort", execution.abort);
  void discardEvents(execution.eventLogs);
  try {
    return (await execution.result) as unknown;
  } catch (error) {
    if (error instanceof ExecutionTimeoutError) throw terminalError("States.Timeout", "The execution timed out.");
    throw error instanceof ExecutionError ? error.cause : error;
  } finally {
    signal?.removeEventListener("abort", execution.abort);
  }
}

/** Fills a payload template. All its paths must read the context object (`$$`), because the input is empty. */
export function fillTemplate(template: Template, context: object): Promise<unknown> {
  const state = { Type: "Pass", Parameters: template, End: true };
  return executeMachine({ startAt: "Fill", states: new Map([["Fill", { state }]]) }, {}, context);
}

/** Limits a timeout to the maximum. That is also the default, because the library's own default is only 60 seconds. */
function limitTimeout(seconds = MAX_TIMEOUT_SECONDS): number {
  return Math.min(seconds, MAX_TIMEOUT_SECONDS);
}

/** Reads and drops the events, because the library keeps each unread event and its payloads in memory. */
async function discardEvents(events: AsyncIterable<unknown>): Promise<void> {
  for await (const _event of events);
}
