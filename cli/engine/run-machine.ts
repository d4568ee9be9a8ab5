import { setTimeout as sleep, setImmediate as yieldToEvents } from "node:timers/promises";
import type { Machine, State } from "./asl.ts";
import { checkPayload, stateError, terminalError } from "./failure.ts";
import { mapAsTask, parallelAsTask } from "./fan-out.ts";
import { executeMachine, type Handler, type LocalState } from "./library.ts";
import { type Scope, withController } from "./scope.ts";

const EXECUTION_ENDED = terminalError("States.Runtime", "The execution has ended.");

/** Runs a workflow, a Parallel branch or one Map item. Even after a failure, it waits for the handlers it started. */
export function runMachine(machine: Machine, input: unknown, outerScope: Scope): Promise<unknown> {
  return withController(outerScope.signal, async (controller) => {
    const scope = { ...outerScope, signal: controller.signal };
    const running = new Set<Promise<unknown>>();
    const track =
      (handler: Handler): Handler =>
      async (payload) => {
        if (scope.signal.aborted) throw EXECUTION_ENDED;
        const work = handler(payload);
        running.add(work);
        return work.finally(() => running.delete(work));
      };

    const states = new Map<string, LocalState>();
    for (const [name, original] of Object.entries(machine.States)) {
      // Put a "gate" Task before each state, to call `enterState`. The gate takes the state's name, so transitions
      // reach it first. The real state's name gains a line break, which AWS forbids, so it cannot clash with another.
      const gate = { Type: "Task", Next: `${name}\n` };
      const { state, handler } = toLocalState(name, scaleRetries(original, scope), scope);
      states.set(name, { state: gate, handler: track((payload) => enterState(name, payload, scope)) });
      states.set(gate.Next, { state, handler: handler && track(handler) });
    }

    try {
      const localMachine = { startAt: machine.StartAt, states, timeoutSeconds: machine.TimeoutSeconds };
      const output = await executeMachine(localMachine, input, { Root: scope.execution }, scope.signal);
      checkPayload(output, "The output");
      return output;
    } finally {
      controller.abort(EXECUTION_ENDED);
      await Promise.allSettled(running);
    }
  });
}

async function enterState(name: string, input: unknown, { options, inChild }: Scope): Promise<unknown> {
  const bytes = checkPayload(input, `The input of ${name}`);
  options.onTransition?.(name, bytes, inChild);
  // Yield to the event loop. Handlers that use only SQLite never do, and would block Ctrl-C and timers.
  await yieldToEvents();
  return input;
}

function toLocalState(name: string, state: State, scope: Scope): LocalState {
  switch (state.Type) {
    case "Task":
      return { state, handler: (request: InvokeRequest) => invoke(name, request, scope) };
    case "Wait":
      return waitAsTask(state, scope);
    case "Map":
      return mapAsTask(state, scope);
    case "Parallel":
      return parallelAsTask(state, scope);
    default:
      return { state };
  }
}

interface InvokeRequest {
  FunctionName: string;
  Payload?: unknown;
}

async function invoke(name: string, { FunctionName, Payload = {} }: InvokeRequest, scope: Scope): Promise<unknown> {
  checkPayload(Payload, `The request of ${name}`);
  let reply: unknown;
  try {
    reply = jsonRoundTrip(await scope.options.invoke(FunctionName, jsonRoundTrip(Payload)));
  } catch (thrown) {
    const { name: errorType, message: errorMessage } = thrown instanceof Error ? thrown : new Error(String(thrown));
    throw stateError(errorType, JSON.stringify({ errorType, errorMessage }));
  }
  const result = { ExecutedVersion: "$LATEST", Payload: reply, StatusCode: 200 };
  checkPayload(result, `The result of ${name}`);
  return result;
}

/** Serializes and parses a value, as Step Functions does with every payload. */
export function jsonRoundTrip(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}

/** Runs a Wait as a Task state, to apply `timeScale`. The library cannot scale a duration that comes from the input. */
function waitAsTask(state: State, { options, signal }: Scope): LocalState {
  const duration = state.SecondsPath ? { "seconds.$": state.SecondsPath } : { seconds: state.Seconds };
  return {
    state: { ...state, Type: "Task", Parameters: { "input.$": "$", ...duration } },
    async handler({ input, seconds }: { input: unknown; seconds: number }) {
      if (!Number.isInteger(seconds) || seconds < 0) {
        throw terminalError("States.Runtime", `A Wait needs a whole number of seconds, not ${seconds}.`);
      }
      await sleep(seconds * 1000 * (options.timeScale ?? 1), undefined, { signal });
      return input;
    },
  };
}

function scaleRetries(state: State, { options: { timeScale = 1 } }: Scope): State {
  if (!state.Retry) return state;
  const Retry = state.Retry.map(({ IntervalSeconds = 1, MaxDelaySeconds, ...retrier }) => ({
    ...retrier,
    IntervalSeconds: IntervalSeconds * timeScale,
    MaxDelaySeconds: MaxDelaySeconds && MaxDelaySeconds * timeScale,
  }));
  return { ...state, Retry };
}
