/**
 * Implements Map and Parallel as Task states that run nested machines. aws-local-stepfunctions' own Map and Parallel
 * are not used, because they keep running after a failure or an abort.
 */
import { randomUUID } from "node:crypto";
import { omit } from "es-toolkit";
import { isDistributed, type Machine, replacePaths, type State } from "./asl.ts";
import { stateError, terminalError } from "./failure.ts";
import { fillTemplate, type LocalState } from "./library.ts";
import { newExecution, type Scope, withController } from "./scope.ts";

const MAX_INLINE_CONCURRENCY = 40;
const MAX_DISTRIBUTED_CONCURRENCY = 10_000;

interface MapRequest {
  input: unknown;
  items?: unknown;
  reader?: { Key: string };
  concurrency: number;
}

export function parallelAsTask(state: State, scope: Scope): LocalState {
  return {
    state: { ...omit(state, ["Branches"]), Type: "Task" },
    handler: (input: unknown) =>
      runAll(state.Branches ?? [], Infinity, scope, (branch, _index, innerScope) =>
        scope.runMachine(branch, input, innerScope),
      ),
  };
}

export function mapAsTask(state: State, scope: Scope): LocalState {
  const { ItemReader, ItemsPath = "$", MaxConcurrency = 0, MaxConcurrencyPath } = state;
  const Parameters = {
    "input.$": "$",
    ...(ItemReader ? { reader: ItemReader.Parameters } : { "items.$": ItemsPath }),
    ...(MaxConcurrencyPath ? { "concurrency.$": MaxConcurrencyPath } : { concurrency: MaxConcurrency }),
  };
  return {
    state: { ...state, Type: "Task", Parameters },
    handler: (request: MapRequest) => runMap(state, request, scope),
  };
}

async function runMap(state: State, { input, items, reader, concurrency }: MapRequest, scope: Scope) {
  const list = reader ? await readItems(reader.Key, scope) : items;
  if (!Array.isArray(list)) throw terminalError("States.Runtime", "A Map's items must be an array.");
  if (!Number.isInteger(concurrency) || concurrency < 0) {
    throw terminalError("States.Runtime", `A Map's concurrency must be a whole number, not ${concurrency}.`);
  }
  const processor = state.ItemProcessor as Machine;
  const distributed = isDistributed(state);
  const limit = Math.min(concurrency || Infinity, distributed ? MAX_DISTRIBUTED_CONCURRENCY : MAX_INLINE_CONCURRENCY);
  // Make ItemSelector read the Map's input from the context, as `$$.In`. If it were passed as input,
  // aws-local-stepfunctions would copy it for every item, and it may hold all the items.
  const fromContext = (path: string) => (path.startsWith("$$") ? path : `$$.In${path.slice(1)}`);
  const { ItemSelector } = replacePaths({ ItemSelector: state.ItemSelector }, fromContext);

  return runAll(list, limit, scope, async (Value, Index, innerScope) => {
    const context = { Root: scope.execution, In: input, Map: { Item: { Index, Value } } };
    const item = ItemSelector ? await fillTemplate(ItemSelector, context) : Value;
    return distributed ? runChild(processor, item, innerScope) : scope.runMachine(processor, item, innerScope);
  });
}

async function readItems(key: string, scope: Scope): Promise<unknown[]> {
  try {
    const items = await scope.options.readItems(key);
    if (!Array.isArray(items)) throw new Error("It is not a JSON array.");
    return items;
  } catch (error) {
    throw stateError("States.ItemReaderFailed", `Cannot read the items in ${key}. ${(error as Error).message}`);
  }
}

/**
 * Runs one item of a Distributed Map. As on AWS, it is a separate execution, and its error is hidden from the parent.
 */
async function runChild(processor: Machine, item: unknown, scope: Scope): Promise<null> {
  try {
    await scope.runMachine(processor, item, { ...scope, inChild: true, execution: newExecution(randomUUID(), item) });
    return null;
  } catch (error) {
    if (!scope.signal.aborted) scope.onChildFailure(error as Error);
    throw stateError(
      "States.ExceedToleratedFailureThreshold",
      "The specified tolerated failure threshold was exceeded",
    );
  }
}

/** Runs up to `limit` items at once. After a failure, it aborts the others, waits for them, and throws that failure. */
function runAll<T>(
  items: readonly T[],
  limit: number,
  scope: Scope,
  run: (item: T, index: number, scope: Scope) => Promise<unknown>,
): Promise<unknown[]> {
  return withController(scope.signal, async (controller) => {
    const { signal } = controller;
    const results = new Array<unknown>(items.length);
    const queue = items.entries();
    const worker = async () => {
      for (const [index, item] of queue) {
        if (signal.aborted) return;
        results[index] = await run(item, index, { ...scope, signal }).catch((error) => controller.abort(error));
      }
    };
    await Promise.all(Array.from({ length: Math.min(limit, items.length) }, worker));
    signal.throwIfAborted();
    return results;
  });
}
