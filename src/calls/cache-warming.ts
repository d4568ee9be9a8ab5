/** Calls sent together would each pay to write the cache. So one goes first, whichever worker it belongs to. */
import { hashOf } from "../base/hash.ts";
import { cachePrefixOf, tokensToCache } from "../models/prompt-cache.ts";
import type { Run } from "../run/run.ts";
import { runKey } from "../store/keys.ts";
import type { Wrapper } from "./call.ts";

const POLL_MS = 100;
/** An entry can be read once its reply has begun, so a long reply need not be waited out. */
const MAX_WAIT_MS = 10_000;
/** An entry lasts five minutes from its last use. */
const WARM_MS = 240_000;

/** `expectedCalls` is how many of this worker's requests share a start. */
export function warmPromptCache({ ports, ref }: Run, expectedCalls: number): Wrapper {
  const { records } = ports;
  const starts = new Map<string, Promise<void> | "uncached">();

  return (next) => async (call) => {
    const { request } = call;
    const send = (cache: boolean) => next({ ...call, request: { ...request, cache } });
    const { spec, schema, shared } = request;
    // Under `espo compare`, the first caller has already set `cache`.
    if (!shared || request.cache !== undefined) return next(call);
    const id = hashOf([spec.provider, spec.model, spec.thinking ?? null, schema ?? null, cachePrefixOf(request)]);
    if (!starts.has(id) && tokensToCache(request, expectedCalls) === 0) starts.set(id, "uncached");
    const known = starts.get(id);
    if (known === "uncached") return send(false);
    if (known) return known.then(() => send(true));

    const key = runKey(ref.runId, "warm", ref.attempt, id);
    const claim = records.put(key, false, { ifRevision: null, expiresAt: ports.now() + WARM_MS });
    const warm = claim.then(async () => {
      for (let waitedMs = 0; waitedMs < MAX_WAIT_MS; waitedMs += POLL_MS) {
        if ((await records.get<boolean>(key))?.value !== false) return;
        await ports.sleep(POLL_MS, ports.signal);
      }
    });
    // The first call does not wait for this, and may have no follower.
    warm.catch(() => {});
    starts.set(id, warm);
    if (!(await claim)) return warm.then(() => send(true));
    return send(true).finally(() => records.put(key, true, { expiresAt: ports.now() + WARM_MS }));
  };
}
