/**
 * Keeps calls to a model within its rate limit. Each process queues its own calls, and processes tell each other about
 * pauses through one shared record.
 */
import { clamp } from "es-toolkit";
import pLimit from "p-limit";
import { OutOfTime } from "../base/errors.ts";
import type { RunRef } from "../base/run-ref.ts";
import { HOUR_MS } from "../base/time.ts";
import { type ModelSpec, modelName, TransientModelError } from "../models/model.ts";
import type { Models } from "../models/port.ts";
import type { Ports } from "../run/ports.ts";
import type { Key } from "../store/ports.ts";
import { AdaptiveRate } from "./adaptive-rate.ts";

/** If a provider asks for a longer wait than this, the call fails instead of waiting. */
export const MAX_RETRY_AFTER_MS = 300_000;
/**
 * A pause lasts as long as the provider asks, or a minimum if that is longer. The minimum is `share` of the time since
 * the throttling began, kept between `minMs` and `maxMs`.
 */
const PAUSE = { share: 0.25, minMs: 250, maxMs: 15_000 };
const SYNC_INTERVAL_MS = 1000;
/** For `forMs` after a pause, processes share the time of the latest answer, at most once in `everyMs`. */
const ANSWER_UPDATES = { everyMs: 10_000, forMs: 60_000 };
const RECORD_TTL_MS = HOUR_MS;

type ThrottlePorts = Pick<Ports, "records" | "now" | "sleep" | "signal" | "deadline" | "report">;

interface ThrottleRecord {
  /** When the latest pause of any process ends. */
  until: number;
  /** One worker's rate in calls per millisecond, for a new worker to start from. */
  rate?: number;
  answeredAt: number;
}

export class Throttle {
  /** When any process last got an answer, as far as this process knows. */
  answeredAt = 0;
  /** When this process's calls began to be throttled. Reset by any answer. */
  throttledSince: number | undefined;
  /** How many calls have been sent and have not yet ended. */
  inFlight = 0;
  readonly #name: string;
  readonly #key: Key;
  readonly #adaptiveRate = new AdaptiveRate();
  readonly #queue = pLimit(1);
  #failure: { error: Error } | undefined;
  #sleptUntil = 0;
  #syncedAt = Number.NEGATIVE_INFINITY;
  #idleSince = 0;
  #userNotified = false;

  constructor(name: string, server = "") {
    this.#name = name;
    this.#key = { partition: `throttle#${name}#${server}`, sort: "throttle" };
  }

  /** The current time, but never before the end of the last sleep. Timers can fire early, and clocks can go back. */
  now(ports: ThrottlePorts): number {
    return Math.max(ports.now(), this.#sleptUntil);
  }

  /** Queues the call, and makes it when the rate allows. If it is throttled, pauses all calls and rethrows. */
  async send<T>(ports: ThrottlePorts, call: () => Promise<T>): Promise<T> {
    const failureBefore = this.#failure;
    const onThrottled = await this.#queue(() => this.#waitToStart(ports, failureBefore));
    try {
      const answer = await call();
      this.answeredAt = this.now(ports);
      this.throttledSince = undefined;
      return answer;
    } catch (error) {
      if (error instanceof TransientModelError && error.throttled) {
        onThrottled();
        this.#pause(ports, error.retryAfterMs ?? 0);
      }
      throw error;
    } finally {
      this.inFlight--;
      this.#idleSince = this.now(ports);
      await this.#sync(ports);
    }
  }

  /** Makes the calls that are now in the queue throw `error` without being sent. */
  failQueuedCalls(error: Error): void {
    this.#failure = { error };
  }

  async #waitToStart(ports: ThrottlePorts, failureBefore: unknown): Promise<() => void> {
    if (this.inFlight === 0) this.#adaptiveRate.skipIdleTime(this.#idleSince, this.now(ports));
    for (;;) {
      ports.signal.throwIfAborted();
      if (this.#failure && this.#failure !== failureBefore) throw this.#failure.error;
      await this.#sync(ports);
      const { nextCallAt, pausedUntil } = this.#adaptiveRate;
      const now = this.now(ports);
      if (nextCallAt - now < 1) break;
      if (nextCallAt > ports.deadline) throw new OutOfTime("No time is left to wait for the provider.");
      // Sleep in short intervals, because this call may start sooner if the previous call is throttled.
      const wakeAt = now < pausedUntil ? pausedUntil : Math.min(nextCallAt, now + PAUSE.minMs);
      await ports.sleep(wakeAt - now, ports.signal);
      this.#sleptUntil = wakeAt;
    }
    this.inFlight++;
    return this.#adaptiveRate.startCall(this.now(ports));
  }

  #pause(ports: ThrottlePorts, retryAfterMs: number): void {
    if (retryAfterMs > MAX_RETRY_AFTER_MS) return;
    const now = this.now(ports);
    this.throttledSince ??= now;
    const minPauseMs = clamp(PAUSE.share * (now - this.throttledSince), PAUSE.minMs, PAUSE.maxMs);
    // When a new pause begins, force a sync, so that the other processes learn of it at once.
    if (now >= this.#adaptiveRate.pausedUntil) this.#syncedAt = Number.NEGATIVE_INFINITY;
    this.#adaptiveRate.pause(now, now + Math.max(retryAfterMs, minPauseMs));
    if (!this.#userNotified) ports.report({ type: "notice", text: `${this.#name} is rate-limited. Slowing down.` });
    this.#userNotified = true;
  }

  /**
   * Syncs with the shared record, at most once a second. It writes only during and soon after throttling. If another
   * process writes first, a later sync tries again.
   */
  async #sync(ports: ThrottlePorts): Promise<void> {
    const now = this.now(ports);
    if (now - this.#syncedAt < SYNC_INTERVAL_MS) return;
    this.#syncedAt = now;
    const adaptiveRate = this.#adaptiveRate;
    const stored = await ports.records.get<ThrottleRecord>(this.#key);
    const shared = stored?.value ?? { until: 0, answeredAt: 0 };
    if (adaptiveRate.pausedUntil === 0 && shared.rate) adaptiveRate.adopt(shared.until, shared.rate);
    if (shared.until > now) adaptiveRate.waitUntil(shared.until);
    this.answeredAt = Math.max(this.answeredAt, shared.answeredAt);

    const until = Math.max(adaptiveRate.pausedUntil, shared.until);
    const hasNewerAnswer =
      now - until < ANSWER_UPDATES.forMs && this.answeredAt - shared.answeredAt >= ANSWER_UPDATES.everyMs;
    if (until === 0 || !(hasNewerAnswer || (until > shared.until && until > now))) return;
    const updated: ThrottleRecord = {
      until,
      answeredAt: this.answeredAt,
      ...(Number.isFinite(adaptiveRate.callsPerMs) && { rate: adaptiveRate.callsPerMs }),
    };
    await ports.records.put(this.#key, updated, {
      ifRevision: stored?.revision ?? null,
      expiresAt: now + RECORD_TTL_MS,
    });
  }
}

const throttles = new WeakMap<Models, Map<string, Throttle>>();

/** Returns the model's throttle, which all of an attempt's handlers in this process share. */
export function throttleOf(models: Models, { attempt }: RunRef, spec: ModelSpec): Throttle {
  const byId = throttles.get(models) ?? new Map<string, Throttle>();
  const id = `${attempt} ${modelName(spec)}`;
  const throttle = byId.get(id) ?? new Throttle(modelName(spec), models.serverOf?.(spec));
  throttles.set(models, byId.set(id, throttle));
  return throttle;
}
