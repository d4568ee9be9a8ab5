/**
 * Parallel calls would each pay to write the same prefix to the provider's prompt cache. So, across all workers, one
 * call is sent first, and the others wait for it.
 */
import { hashOf } from "../base/hash.ts";
import { cachePrefixOf, tokensToCache } from "../models/prompt-cache.ts";
import type { Run } from "../run/run.ts";
import { runKey } from "../store/keys.ts";
import type { Wrapper } from "./call.ts";

const POLL_MS = 100;
/** A cache entry is readable once the first reply begins, so the other calls need not wait for a long reply. */
const MAX_WAIT_MS = 10_000;
/** How long a prefix counts as cached. The provider keeps an entry for five minutes after its last use. */
const WARM_MS = 240_000;

/** `expectedCalls` is how many of this worker's requests have the same cache prefix. */
export function warmPromptCache({ ports, ref }: Run, expectedCalls: number): Wrapper {
  const { records } = ports;
  const prefixes = new Map<string, Promise<void> | "uncached">();

  return (next) => async (call) => {
    const { request } = call;
    const send = (cache: boolean) => next({ ...call, request: { ...request, cache } });
    const { spec, schema, cachePrefix } = request;
    // Under `espo compare` a call passes through two `withCaller`s, and the first has already set `cache`.
    if (!cachePrefix || request.cache !== undefined) return next(call);
    const prefixId = hashOf([spec.provider, spec.model, spec.thinking ?? null, schema ?? null, cachePrefixOf(request)]);
    if (!prefixes.has(prefixId) && tokensToCache(request, expectedCalls) === 0) prefixes.set(prefixId, "uncached");
    const prefixState = prefixes.get(prefixId);
    if (prefixState === "uncached") return send(false);
    if (prefixState) return prefixState.then(() => send(true));

    // The record is false while the first call is in flight, and true after it ends.
    const key = runKey(ref.runId, "warm", ref.attempt, prefixId);
    const isFirst = records.put(key, false, { ifRevision: null, expiresAt: ports.now() + WARM_MS });
    const cacheReady = isFirst.then(async () => {
      for (let waitedMs = 0; waitedMs < MAX_WAIT_MS; waitedMs += POLL_MS) {
        if ((await records.get<boolean>(key))?.value !== false) return;
        await ports.sleep(POLL_MS, ports.signal);
      }
    });
    // Avoid an unhandled rejection: the first call does not await this promise, and there may be no other call.
    cacheReady.catch(() => {});
    prefixes.set(prefixId, cacheReady);
    if (!(await isFirst)) return cacheReady.then(() => send(true));
    return send(true).finally(() => records.put(key, true, { expiresAt: ports.now() + WARM_MS }));
  };
}
