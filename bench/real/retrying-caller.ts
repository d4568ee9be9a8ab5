import { setTimeout as delay } from "node:timers/promises";
import { withOllamaQueue } from "../../cli/ollama-queue.ts";
import type { CallModel } from "../../src/calls/caller.ts";
import { callOptions, withRetries } from "../../src/calls/retry.ts";
import type { Models } from "../../src/models/port.ts";
import type { Records } from "../../src/store/ports.ts";

/** The ports that waiting and retrying need, for work outside an espo run. */
export const retryPorts = (records: Records, signal: AbortSignal) => ({
  records,
  signal,
  sleep: (ms: number) => delay(ms, undefined, { signal }),
  now: Date.now,
  deadline: Number.POSITIVE_INFINITY,
  report() {},
});

/** Returns a `CallModel` that retries and waits for a busy server as an espo run does. */
export function retryingCaller(models: Models, records: Records, signal: AbortSignal): CallModel {
  const ports = retryPorts(records, signal);
  const queued = withOllamaQueue(models);
  return (request) => withRetries(ports, request.spec, () => queued.send(request, callOptions(ports, request.spec)));
}
