import { range } from "es-toolkit";
import pLimit from "p-limit";
import { seededRandom } from "../../src/base/random.ts";
import { withRetries } from "../../src/calls/retry.ts";
import { Throttle } from "../../src/calls/throttle.ts";
import { TransientModelError } from "../../src/models/model.ts";
import { resolveModel } from "../../src/models/settings.ts";
import { memoryStores } from "./memory-stores.ts";

/** A clock that jumps to the end of the next sleep whenever nothing else can run. */
export function virtualClock(start = Date.UTC(2026, 0, 1, 0, 0, 7)) {
  let now = start;
  const sleepers = [];
  return {
    now: () => now,
    sleep: (ms) =>
      new Promise<void>((wake) => {
        const at = now + Math.ceil(ms);
        sleepers.splice(sleepers.findLastIndex((sleeper) => sleeper.at <= at) + 1, 0, { at, wake });
      }),
    async run(work) {
      let ended = false;
      const outcome = work.finally(() => (ended = true));
      outcome.catch(() => {});
      for (;;) {
        await new Promise((resolve) => setImmediate(resolve));
        if (ended) return outcome;
        const next = sleepers.shift();
        now = next?.at ?? now;
        next?.wake();
      }
    },
  };
}

const ROUND_TRIP_MS = 20;

/** Sends `calls` through the retry layer, 16 at a time. Every `shard` calls get a new throttle, as a new Lambda does. */
export async function sendThrottled({
  limit,
  calls,
  retryAfter = true,
  latencyMs = 400,
  sizeOf = (_call) => 1,
  workers = 1,
  shard = calls,
  model = "anthropic/claude-haiku-5-5",
  clock = virtualClock(),
}) {
  const { spec } = resolveModel(model, "student");
  const random = seededRandom(1, "latency");
  const signal = new AbortController().signal;
  const ports = { ...memoryStores(clock.now), ...clock, signal, deadline: Number.POSITIVE_INFINITY, report() {} };
  const start = clock.now();
  const seen = { accepted: [], throttledCalls: [], inFlight: 0, maxInFlight: 0 };

  async function send(size) {
    await clock.sleep((random() * ROUND_TRIP_MS) / 2);
    const waitMs = limit.take(clock.now(), size, seen.inFlight);
    if (waitMs > 0) {
      const retryAfterMs = retryAfter ? Math.ceil(waitMs / 1000) * 1000 : undefined;
      seen.throttledCalls.push({ at: clock.now() - start, retryAfterMs });
      await clock.sleep(ROUND_TRIP_MS / 2);
      throw new TransientModelError("Rate-limited.", { maybeBilled: false, throttled: true, retryAfterMs });
    }
    seen.accepted.push({ at: clock.now() - start, size });
    seen.maxInFlight = Math.max(seen.maxInFlight, ++seen.inFlight);
    await clock.sleep(latencyMs * (0.5 + random()));
    seen.inFlight--;
  }

  const work = pLimit(workers).map(range(0, calls, shard), (from) => {
    const throttle = new Throttle(model);
    return pLimit(16 / workers).map(range(from, Math.min(calls, from + shard)), (call) =>
      withRetries(ports, spec, () => send(sizeOf(call)), { throttle }).catch((error) => error),
    );
  });
  const errors = (await clock.run(work)).flat().filter(Boolean);
  return { ...seen, errors, elapsedMs: clock.now() - start };
}
