/** Calls to a rate-limited model wait in one line in each process. Processes share their pauses through one record. */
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

/** A provider that asks for more is not waited for. */
export const MAX_RETRY_AFTER_MS = 300_000;
/** A pause lasts as long as the provider asks, and at least this share of the time for which it has refused everything. */
const PAUSE = { share: 0.25, leastMs: 250, mostMs: 15_000 };
const SHARE_EVERY_MS = 1000;
/** Answers are announced this often, and for this long after a pause. */
const NEWS = { everyMs: 10_000, forMs: 60_000 };
const RECORD_MS = HOUR_MS;

type ThrottlePorts = Pick<Ports, "records" | "now" | "sleep" | "signal" | "deadline" | "report">;

interface Shared {
  until: number;
  /** One worker's pace, for a new worker to start from. */
  rate?: number;
  answeredAt: number;
}

export class Throttle {
  /** When any process last had an answer, as far as this one knows. */
  answeredAt = 0;
  /** Since when this process has had nothing but refusals. */
  refusedSince: number | undefined;
  /** The provider has these calls, and may yet answer them. */
  inFlight = 0;
  readonly #name: string;
  readonly #key: Key;
  readonly #pace = new AdaptiveRate();
  readonly #line = pLimit(1);
  #failure: { error: Error } | undefined;
  #sleptUntil = 0;
  #sharedAt = Number.NEGATIVE_INFINITY;
  #idleSince = 0;
  #announced = false;

  constructor(name: string, server = "") {
    this.#name = name;
    this.#key = { partition: `throttle#${name}#${server}`, sort: "throttle" };
  }

  /** A sleep that has ended has passed, even if its timer fired early or the clock was set back. */
  now(ports: ThrottlePorts): number {
    return Math.max(ports.now(), this.#sleptUntil);
  }

  /** Makes the call in its turn. If it is throttled, every call pauses. */
  async pass<T>(ports: ThrottlePorts, call: () => Promise<T>): Promise<T> {
    const failureBefore = this.#failure;
    const onRefusal = await this.#line(() => this.#awaitTurn(ports, failureBefore));
    try {
      const answer = await call();
      this.answeredAt = this.now(ports);
      this.refusedSince = undefined;
      return answer;
    } catch (error) {
      if (error instanceof TransientModelError && error.throttled) {
        onRefusal();
        this.#pause(ports, error.retryAfterMs ?? 0);
      }
      throw error;
    } finally {
      this.inFlight--;
      this.#idleSince = this.now(ports);
      await this.#share(ports);
    }
  }

  /** The calls now in line end with this error, untried. */
  abandon(error: Error): void {
    this.#failure = { error };
  }

  async #awaitTurn(ports: ThrottlePorts, failureBefore: unknown): Promise<() => void> {
    if (this.inFlight === 0) this.#pace.skip(this.#idleSince, this.now(ports));
    for (;;) {
      ports.signal.throwIfAborted();
      if (this.#failure && this.#failure !== failureBefore) throw this.#failure.error;
      await this.#share(ports);
      const { opensAt, until } = this.#pace;
      const now = this.now(ports);
      if (opensAt - now < 1) break;
      if (opensAt > ports.deadline) throw new OutOfTime("No time is left to wait for the provider.");
      // A refusal of the call before this one may bring its turn forward.
      const wakeAt = now < until ? until : Math.min(opensAt, now + PAUSE.leastMs);
      await ports.sleep(wakeAt - now, ports.signal);
      this.#sleptUntil = wakeAt;
    }
    this.inFlight++;
    return this.#pace.start(this.now(ports));
  }

  #pause(ports: ThrottlePorts, askedMs: number): void {
    if (askedMs > MAX_RETRY_AFTER_MS) return;
    const now = this.now(ports);
    this.refusedSince ??= now;
    const ownMs = clamp(PAUSE.share * (now - this.refusedSince), PAUSE.leastMs, PAUSE.mostMs);
    // The first refusal of a burst tells the other processes at once.
    if (now >= this.#pace.until) this.#sharedAt = Number.NEGATIVE_INFINITY;
    this.#pace.pause(now, now + Math.max(askedMs, ownMs));
    if (!this.#announced) ports.report({ type: "notice", text: `${this.#name} is rate-limited. Slowing down.` });
    this.#announced = true;
  }

  /** One read a second, and writes only while the model is throttled. A write that loses a race is made up next time. */
  async #share(ports: ThrottlePorts): Promise<void> {
    const now = this.now(ports);
    if (now - this.#sharedAt < SHARE_EVERY_MS) return;
    this.#sharedAt = now;
    const pace = this.#pace;
    const stored = await ports.records.get<Shared>(this.#key);
    const theirs = stored?.value ?? { until: 0, answeredAt: 0 };
    if (pace.until === 0 && theirs.rate) pace.adopt(theirs.until, theirs.rate);
    if (theirs.until > now) pace.wait(theirs.until);
    this.answeredAt = Math.max(this.answeredAt, theirs.answeredAt);

    const until = Math.max(pace.until, theirs.until);
    const hasNews = now - until < NEWS.forMs && this.answeredAt - theirs.answeredAt >= NEWS.everyMs;
    if (until === 0 || !(hasNews || (until > theirs.until && until > now))) return;
    const ours: Shared = { until, answeredAt: this.answeredAt, ...(Number.isFinite(pace.rate) && { rate: pace.rate }) };
    await ports.records.put(this.#key, ours, { ifRevision: stored?.revision ?? null, expiresAt: now + RECORD_MS });
  }
}

const throttles = new WeakMap<Models, Map<string, Throttle>>();

/** One for all the steps of an attempt that run in this process. */
export function throttleOf(models: Models, { attempt }: RunRef, spec: ModelSpec): Throttle {
  const known = throttles.get(models) ?? new Map<string, Throttle>();
  const id = `${attempt} ${modelName(spec)}`;
  const throttle = known.get(id) ?? new Throttle(modelName(spec), models.serverOf?.(spec));
  throttles.set(models, known.set(id, throttle));
  return throttle;
}
