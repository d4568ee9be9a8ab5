/**
 * By default, Ollama answers one call at a time. On a slow machine, calls would time out in its queue, be retried, and
 * time out again. This wrapper restarts every waiting call's timeout whenever Ollama answers any call.
 */
import { modelName, TransientModelError } from "../src/models/model.ts";
import type { Models } from "../src/models/port.ts";
import { cachePrefixOf } from "../src/models/prompt-cache.ts";
import { createPrefixQueue } from "./prefix-queue.ts";

/** Close to the maximum delay that `setTimeout` accepts. */
const UNLIMITED_MS = 2_000_000_000;
/** A call with a shorter cache prefix skips the prefix queue. Reprocessing so little text is quicker than waiting. */
const MIN_PREFIX_CHARACTERS = 200;

export function withOllamaQueue(models: Models): Models {
  const timers = new Set<NodeJS.Timeout>();
  const acquire = createPrefixQueue();
  return {
    serverOf: (spec) => models.serverOf?.(spec),
    batches: async () => models.batches?.(),
    preflight: (spec, options) => models.preflight(spec, options),
    async send(request, options) {
      if (request.spec.provider !== "ollama") return models.send(request, options);
      const prefix = cachePrefixOf(request);
      const release = prefix.length < MIN_PREFIX_CHARACTERS ? undefined : await acquire(prefix);
      const timeout = new AbortController();
      const timer = setTimeout(() => {
        const message = `${modelName(request.spec)} answered nothing for ${options.timeoutMs / 1000} s. Raise "timeoutSeconds", or use a smaller model.`;
        timeout.abort(new TransientModelError(message, { maybeBilled: true }));
      }, options.timeoutMs);
      timers.add(timer);
      try {
        const reply = await models.send(
          { ...request, spec: { ...request.spec, timeoutSeconds: UNLIMITED_MS / 1000 } },
          { signal: AbortSignal.any([options.signal, timeout.signal]), timeoutMs: UNLIMITED_MS },
        );
        for (const waitingTimer of timers) waitingTimer.refresh();
        return reply;
      } finally {
        clearTimeout(timer);
        timers.delete(timer);
        release?.();
      }
    },
  };
}
