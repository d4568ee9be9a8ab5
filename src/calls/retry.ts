/** The one layer that retries model calls. The SDK's own retries are off, and the workflow retries only Lambda's faults. */

import { backoffMs } from "../base/backoff.ts";
import { BudgetExhausted, OutOfTime, RunError } from "../base/errors.ts";
import { count } from "../base/format.ts";
import { DAY_MS, MINUTE_MS } from "../base/time.ts";
import { worstCaseCost } from "../models/cost.ts";
import { type CallOptions, type ModelSpec, modelName, TransientModelError } from "../models/model.ts";
import type { Ports } from "../run/ports.ts";
import type { Run } from "../run/run.ts";
import { runKey } from "../store/keys.ts";
import type { Task } from "../task/task.ts";
import type { Wrapper } from "./call.ts";
import { MAX_RETRY_AFTER_MS, type Throttle, throttleOf } from "./throttle.ts";

/** The waits add up to about four minutes, which outlasts a short outage. */
const MAX_TRIES = 12;
/** A lost try that took long, or is charged much, counts as this many. Then there are three, further apart. */
const COSTLY_TRY = 4;
const LONG_TRY_MS = MINUTE_MS;
const BACKOFF = { firstMs: 500, maxMs: MINUTE_MS, jitter: 0.5 };
/** For how long a throttled model may answer nobody. */
const PATIENCE_MS = 240_000;
/** A step that cannot give a call this long hands it to the next try of the step, rather than pay and cut it short. */
const MIN_CALL_TIME_MS = 600_000;

type RetryPorts = Pick<Ports, "records" | "now" | "sleep" | "signal" | "deadline" | "report">;

export function callOptions(ports: RetryPorts, spec: ModelSpec): CallOptions {
  const timeoutMs = spec.timeoutSeconds * 1000;
  const leftMs = ports.deadline - ports.now();
  if (leftMs < Math.min(timeoutMs, MIN_CALL_TIME_MS)) throw new OutOfTime("No time is left for another call.");
  return { signal: ports.signal, timeoutMs: Math.min(timeoutMs, leftMs) };
}

/** A call's failed tries so far, and the last one's failure. */
export interface RetryState {
  tries: number;
  used: number;
  message: string;
  maybeBilled: boolean;
  /** Since when it has been throttled. */
  throttledSince?: number;
}

interface RetryOptions {
  /** The cap cannot bear many lost tries of this call, each of which is charged at its worst case. */
  expensive?: boolean;
  /** Carries the count from a step that ran out of time to the one that continues it. */
  checkpoint?: { read(): Promise<RetryState | undefined>; write(lost: RetryState): Promise<unknown> };
  /** Spaces out the tries that are throttled, which then do not count. */
  throttle?: Throttle;
}

function notAnswering(spec: ModelSpec, { tries, message }: RetryState): RunError {
  return new RunError(
    `${modelName(spec)} is not answering (${count(tries, "try", "tries")}). ${message} Run the task again to resume.`,
  );
}

/** Throttling is an outage only when no call gets through, in any process. */
function isShutOut(throttle: Throttle, spec: ModelSpec, since: number, askedMs: number, now: number): boolean {
  if (askedMs > MAX_RETRY_AFTER_MS) return true;
  // Ollama's gateway stays taken for as long as the calls before this one run.
  const busyMs = spec.provider === "ollama" ? spec.timeoutSeconds * 1000 : 0;
  const patienceMs = Math.max(PATIENCE_MS, (MAX_TRIES - 1) * askedMs, busyMs);
  return throttle.inFlight === 0 && now - Math.max(since, throttle.answeredAt) >= patienceMs;
}

export async function withRetries<T>(
  ports: RetryPorts,
  spec: ModelSpec,
  call: () => Promise<T>,
  { expensive = false, checkpoint, throttle }: RetryOptions = {},
): Promise<T> {
  let lost: RetryState | undefined;
  for (;;) {
    let began = ports.now();
    const timed = () => {
      began = ports.now();
      return call();
    };
    let last: TransientModelError;
    try {
      return await (throttle ? throttle.pass(ports, timed) : call());
    } catch (error) {
      if (error instanceof OutOfTime && lost) await checkpoint?.write(lost);
      if (!(error instanceof TransientModelError || error instanceof BudgetExhausted)) throw error;
      lost ??= await checkpoint?.read();
      // When lost tries have used up the cap, the news is the outage, and not a search that found nothing.
      if (error instanceof BudgetExhausted) throw lost?.maybeBilled && lost.used > 1 ? notAnswering(spec, lost) : error;
      last = error;
    }
    const { message, maybeBilled, retryAfterMs: asked = 0 } = last;
    const { tries = 0, used = 0 } = lost ?? {};
    if (throttle && last.throttled) {
      const now = throttle.now(ports);
      const throttledSince = Math.min(lost?.throttledSince ?? now, throttle.refusedSince ?? now);
      lost = { tries: tries + 1, used, message, maybeBilled, throttledSince };
      if (!isShutOut(throttle, spec, throttledSince, asked, now)) continue;
      const failure = notAnswering(spec, lost);
      throttle.abandon(failure);
      throw failure;
    }
    const costly = maybeBilled && (expensive || ports.now() - began >= LONG_TRY_MS);
    lost = { tries: tries + 1, used: used + (costly ? COSTLY_TRY : 1), message, maybeBilled };
    if (lost.used >= MAX_TRIES || asked > MAX_RETRY_AFTER_MS) throw notAnswering(spec, lost);
    const waitMs = backoffMs(BACKOFF, lost.used - 1, asked);
    if (ports.now() + waitMs > ports.deadline) {
      await checkpoint?.write(lost);
      throw new OutOfTime("No time is left to wait for the provider.");
    }
    if (costly || lost.tries === 3) ports.report({ type: "notice", text: `Retrying ${modelName(spec)}: ${message}` });
    await ports.sleep(waitMs, ports.signal);
  }
}

/** Whether a full set of lost tries, for every call in flight, could take half of the cap. */
const isExpensive = (worstUsd: number, { concurrency, maxCostUsd }: Task): boolean =>
  worstUsd * MAX_TRIES * concurrency > maxCostUsd / 2;

/** Keyed by attempt, so that a resumed run starts with a full set of tries. */
function retryCheckpoint({ ports: { records, now }, ref }: Run, requestKey: string): RetryOptions["checkpoint"] {
  const key = runKey(ref.runId, "lost-tries", ref.attempt, requestKey);
  return {
    read: async () => (await records.get<RetryState>(key))?.value,
    write: (state) => records.put(key, state, { expiresAt: now() + DAY_MS }),
  };
}

/** Retries a call after a transient failure. Each try first waits for the model's rate limit. */
export const retryWithinRateLimit =
  (run: Run): Wrapper =>
  (next) =>
  (call) =>
    withRetries(run.ports, call.request.spec, () => next(call), {
      expensive: isExpensive(worstCaseCost(call.request), run.task),
      checkpoint: retryCheckpoint(run, call.key),
      throttle: throttleOf(run.ports.models, run.ref, call.request.spec),
    });
