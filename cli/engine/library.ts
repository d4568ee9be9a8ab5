/** The only place that touches aws-local-stepfunctions. */
import { ExecutionError, ExecutionTimeoutError, StateMachine } from "aws-local-stepfunctions";
import type { Machine, State, Template } from "./asl.ts";
import { terminalError } from "./failure.ts";

// The library's one use of Node 22.
(Promise as { withResolvers?: unknown }).withResolvers ??= () => {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
};

/** The longest that a Node timer can wait: 24 days. */
const MAX_TIMEOUT_SECONDS = 2_147_483;

export type Handler = (input: never) => Promise<unknown>;

/** A state, and for a Task the function that does its work. */
export interface LocalState {
  state: State;
  handler?: Handler;
}

interface Program {
  startAt: string;
  steps: Map<string, LocalState>;
  timeoutSeconds?: number;
}

/** Rejects with the failed state's own error. An abort rejects at once, whatever is still running. */
export async function executeState(program: Program, input: unknown, context: object, signal?: AbortSignal) {
  const definition: Machine = { StartAt: program.startAt, States: {} };
  const handlers: Record<string, Handler> = {};
  if (program.timeoutSeconds) definition.TimeoutSeconds = timeout(program.timeoutSeconds);
  for (const [name, { state, handler }] of program.steps) {
    // The library would send such a Task to the real Lambda service.
    if (state.Type === "Task" && !handler) throw new Error(`The Task ${name} has no local handler.`);
    if (handler) handlers[name] = handler;
    definition.States[name] = handler ? { ...state, TimeoutSeconds: timeout(state.TimeoutSeconds) } : state;
  }

  const machine = new StateMachine(definition as never, { validationOptions: { noValidate: true } });
  const overrides = { taskResourceLocalHandlers: handlers };
  const execution = machine.run(input as never, { context, overrides } as never);
  signal?.addEventListener("abort", execution.abort);
  void discard(execution.eventLogs);
  try {
    return (await execution.result) as unknown;
  } catch (error) {
    if (error instanceof ExecutionTimeoutError) throw terminalError("States.Timeout", "The execution timed out.");
    throw error instanceof ExecutionError ? error.cause : error;
  } finally {
    signal?.removeEventListener("abort", execution.abort);
  }
}

/** Fills a template whose paths all read the context. */
export function fillTemplate(template: Template, context: object): Promise<unknown> {
  const state = { Type: "Pass", Parameters: template, End: true };
  return executeState({ startAt: "Fill", steps: new Map([["Fill", { state }]]) }, {}, context);
}

/** Left unset, the library gives a Task 60 seconds. */
function timeout(seconds = MAX_TIMEOUT_SECONDS): number {
  return Math.min(seconds, MAX_TIMEOUT_SECONDS);
}

/** The library keeps every event, with its payloads, until it is read. */
async function discard(events: AsyncIterable<unknown>): Promise<void> {
  for await (const _event of events);
}
