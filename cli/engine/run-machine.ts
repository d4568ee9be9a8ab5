import { setTimeout as sleep, setImmediate as yieldToEvents } from "node:timers/promises";
import type { Machine, State } from "./asl.ts";
import { checkPayload, stateError, terminalError } from "./failure.ts";
import { mapStep, parallelStep } from "./fan-out.ts";
import { executeState, type Handler, type LocalState } from "./library.ts";
import { type Scope, withController } from "./scope.ts";

const STOPPED = terminalError("States.Runtime", "The execution has ended.");

/** Runs a workflow, a branch or one item. However it ends, it waits for the work that it started. */
export function runMachine(machine: Machine, input: unknown, outer: Scope): Promise<unknown> {
  return withController(outer.signal, async (controller) => {
    const scope = { ...outer, signal: controller.signal };
    const running = new Set<Promise<unknown>>();
    const track =
      (handler: Handler): Handler =>
      async (payload) => {
        if (scope.signal.aborted) throw STOPPED;
        const work = handler(payload);
        running.add(work);
        return work.finally(() => running.delete(work));
      };

    const steps = new Map<string, LocalState>();
    for (const [name, original] of Object.entries(machine.States)) {
      // Each state hands its name to a gate, which runs just before it. AWS allows no line break in a name.
      const gate = { Type: "Task", Next: `${name}\n` };
      const { state, handler } = toStep(name, scaleRetries(original, scope), scope);
      steps.set(name, { state: gate, handler: track((payload) => enter(name, payload, scope)) });
      steps.set(gate.Next, { state, handler: handler && track(handler) });
    }

    try {
      const program = { startAt: machine.StartAt, steps, timeoutSeconds: machine.TimeoutSeconds };
      const output = await executeState(program, input, { Root: scope.execution }, scope.signal);
      checkPayload(output, "The output");
      return output;
    } finally {
      controller.abort(STOPPED);
      await Promise.allSettled(running);
    }
  });
}

async function enter(name: string, input: unknown, { options, inChild }: Scope): Promise<unknown> {
  const bytes = checkPayload(input, `The input of ${name}`);
  options.onTransition?.(name, bytes, inChild);
  // Steps that only touch SQLite never wait, and would keep Ctrl-C and timers from being heard.
  await yieldToEvents();
  return input;
}

function toStep(name: string, state: State, scope: Scope): LocalState {
  switch (state.Type) {
    case "Task":
      return { state, handler: (request: InvokeRequest) => invoke(name, request, scope) };
    case "Wait":
      return waitStep(state, scope);
    case "Map":
      return mapStep(state, scope);
    case "Parallel":
      return parallelStep(state, scope);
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
    reply = overTheWire(await scope.options.invoke(FunctionName, overTheWire(Payload)));
  } catch (thrown) {
    const { name: errorType, message: errorMessage } = thrown instanceof Error ? thrown : new Error(String(thrown));
    throw stateError(errorType, JSON.stringify({ errorType, errorMessage }));
  }
  const result = { ExecutedVersion: "$LATEST", Payload: reply, StatusCode: 200 };
  checkPayload(result, `The result of ${name}`);
  return result;
}

export function overTheWire(value: unknown): unknown {
  return JSON.parse(JSON.stringify(value ?? null));
}

/** The library can replace a Wait's length, but cannot scale one that comes from the input. */
function waitStep(state: State, { options, signal }: Scope): LocalState {
  const length = state.SecondsPath ? { "seconds.$": state.SecondsPath } : { seconds: state.Seconds };
  return {
    state: { ...state, Type: "Task", Parameters: { "input.$": "$", ...length } },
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
