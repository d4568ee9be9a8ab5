/**
 * Ollama answers one call at a time unless it is told otherwise. On a slow machine, calls would time out in its queue,
 * rejoin it and time out again. So a call's time starts afresh whenever Ollama answers another.
 */
import { modelName, TransientModelError } from "../src/models/model.ts";
import type { Models } from "../src/models/port.ts";
import { cachePrefixOf } from "../src/models/prompt-cache.ts";
import { promptTurns } from "./prompt-turns.ts";

/** About the longest that a timer can be set for. */
const UNLIMITED_MS = 2_000_000_000;
/** A shorter start is read again in less time than it takes to wait for a turn. */
const MIN_SHARED_CHARACTERS = 200;

export function waitOutOllamaQueue(models: Models): Models {
  const timers = new Set<NodeJS.Timeout>();
  const turnFor = promptTurns();
  return {
    serverOf: (spec) => models.serverOf?.(spec),
    batches: async () => models.batches?.(),
    preflight: (spec, options) => models.preflight(spec, options),
    async send(request, options) {
      if (request.spec.provider !== "ollama") return models.send(request, options);
      const start = cachePrefixOf(request);
      const giveBack = start.length < MIN_SHARED_CHARACTERS ? undefined : await turnFor(start);
      const silence = new AbortController();
      const timer = setTimeout(() => {
        const message = `${modelName(request.spec)} answered nothing for ${options.timeoutMs / 1000} s. Raise "timeoutSeconds", or use a smaller model.`;
        silence.abort(new TransientModelError(message, { maybeBilled: true }));
      }, options.timeoutMs);
      timers.add(timer);
      try {
        const reply = await models.send(
          { ...request, spec: { ...request.spec, timeoutSeconds: UNLIMITED_MS / 1000 } },
          { signal: AbortSignal.any([options.signal, silence.signal]), timeoutMs: UNLIMITED_MS },
        );
        for (const waiting of timers) waiting.refresh();
        return reply;
      } finally {
        clearTimeout(timer);
        timers.delete(timer);
        giveBack?.();
      }
    },
  };
}
