/** The one layer that retries model calls. The SDK's own retries are off, and the workflow retries only Lambda's faults. */
import { BudgetExhausted, OutOfTime, RunError } from "../base/errors.ts";
import { count } from "../base/format.ts";
import { type CallOptions, type ModelSpec, modelName, TransientModelError } from "../models/model.ts";
import type { Ports } from "../run/ports.ts";
import type { Task } from "../task/task.ts";
import { LONGEST_RETRY_AFTER_MS, type Throttle } from "./throttle.ts";

/** The waits add up to about four minutes, which outlasts a short outage. */
const MAX_TRIES = 12;
/** A lost try that took long, or is charged much, counts as this many. Then there are three, further apart. */
const COSTLY_TRY = 4;
const LONG_TRY_MS = 60_000;
const FIRST_WAIT_MS = 500;
const LONGEST_BACKOFF_MS = 60_000;
/** For how long a throttled model may answer nobody. */
const PATIENCE_MS = 240_000;
/** A step that cannot give a call this long hands it to the next try of the step, rather than pay and cut it short. */
const LEAST_CALL_TIME_MS = 600_000;

type RetryPorts = Pick<Ports, "records" | "now" | "sleep" | "signal" | "deadline" | "report">;

export function callOptions(ports: RetryPorts, spec: ModelSpec): CallOptions {
  const timeoutMs = spec.timeoutSeconds * 1000;
  const leftMs = ports.deadline - ports.now();
  if (leftMs < Math.min(timeoutMs, LEAST_CALL_TIME_MS)) throw new OutOfTime("No time is left for another call.");
  return { signal: ports.signal, timeoutMs: Math.min(timeoutMs, leftMs) };
}

/** A call's failed tries so far, and the last one's failure. */
export interface LostTries {
  tries: number;
  used: number;
  message: string;
  maybeBilled: boolean;
  /** Since when it has been throttled. */
  throttledSince?: number;
}

interface RetryOptions {
  /** The cap cannot bear many lost tries of this call, each of which is charged at its worst case. */
  dear?: boolean;
  /** Carries the count from a step that ran out of time to the one that continues it. */
  handover?: { read(): Promise<LostTries | undefined>; write(lost: LostTries): Promise<unknown> };
  /** Spaces out the tries that are throttled, which then do not count. */
  throttle?: Throttle;
}

function notAnswering(spec: ModelSpec, { tries, message }: LostTries): RunError {
  return new RunError(
    `${modelName(spec)} is not answering (${count(tries, "try", "tries")}). ${message} Run the task again to resume.`,
  );
}

/** Throttling is an outage only when no call gets through, in any process. */
function isShutOut(throttle: Throttle, spec: ModelSpec, since: number, askedMs: number, now: number): boolean {
  if (askedMs > LONGEST_RETRY_AFTER_MS) return true;
  // Ollama's gateway stays taken for as long as the calls before this one run.
  const busyMs = spec.provider === "ollama" ? spec.timeoutSeconds * 1000 : 0;
  const patienceMs = Math.max(PATIENCE_MS, (MAX_TRIES - 1) * askedMs, busyMs);
  return throttle.inFlight === 0 && now - Math.max(since, throttle.answeredAt) >= patienceMs;
}

export async function withRetries<T>(
  ports: RetryPorts,
  spec: ModelSpec,
  call: () => Promise<T>,
  { dear = false, handover, throttle }: RetryOptions = {},
): Promise<T> {
  let lost: LostTries | undefined;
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
      if (error instanceof OutOfTime && lost) await handover?.write(lost);
      if (!(error instanceof TransientModelError || error instanceof BudgetExhausted)) throw error;
      lost ??= await handover?.read();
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
    const costly = maybeBilled && (dear || ports.now() - began >= LONG_TRY_MS);
    lost = { tries: tries + 1, used: used + (costly ? COSTLY_TRY : 1), message, maybeBilled };
    if (lost.used >= MAX_TRIES || asked > LONGEST_RETRY_AFTER_MS) throw notAnswering(spec, lost);
    const backoff = Math.min(FIRST_WAIT_MS * 2 ** (lost.used - 1), LONGEST_BACKOFF_MS);
    const waitMs = Math.max(asked, backoff / 2) + (Math.random() * backoff) / 2;
    if (ports.now() + waitMs > ports.deadline) {
      await handover?.write(lost);
      throw new OutOfTime("No time is left to wait for the provider.");
    }
    if (costly || lost.tries === 3) ports.report({ type: "notice", text: `Retrying ${modelName(spec)}: ${message}` });
    await ports.sleep(waitMs, ports.signal);
  }
}

/** Whether a full set of lost tries, for every call in flight, could take half of the cap. */
export const isDear = (worstUsd: number, { concurrency, maxCostUsd }: Task): boolean =>
  worstUsd * MAX_TRIES * concurrency > maxCostUsd / 2;
