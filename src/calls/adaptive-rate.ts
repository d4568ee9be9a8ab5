/**
 * Estimates a provider's rate limit only from which calls are throttled. It works for limits on requests or tokens.
 *
 * A throttled call starts a pause. A window is the time from the end of one pause to the end of the next. The limit is
 * at least the rate of accepted calls in the window, and below the rate at which a call was throttled. So the next rate
 * is set between those two. The rate then rises, faster and faster, until a call is throttled again.
 */
import { clamp } from "es-toolkit";

/** A new rate is at most this many times the rate of accepted calls in the last window. */
const MAX_RATE_TO_ACHIEVED_RATIO = 5;
/**
 * After throttling, keep at least this share of the rate, unless that exceeds `MAX_RATE_TO_ACHIEVED_RATIO`. A short
 * window accepts few calls even when the rate is only slightly too high, so its own rate would be too low an estimate.
 */
const MIN_KEPT_SHARE = 0.85;
/**
 * The rate first doubles after this many pause lengths (or gaps between calls, if longer), within `DOUBLING_MS`.
 * Probing for a higher limit then loses little time to pauses.
 */
const PAUSES_TO_DOUBLE = 40;
const DOUBLING_MS = { min: 5000, max: 60_000 };
/** A provider's quota refills during a pause. Use this share of it at once, and leave the rest for network jitter. */
const BURST_SHARE = 0.8;
const DEFAULT_PAUSE_MS = 1000;
/** Timers fire late. The schedule catches up on this much lost time, which matters at high rates. */
const CATCH_UP_MS = 10;

/** The time from the end of one pause to the end of the next, and the calls that the provider accepted in it. */
interface Window {
  start: number;
  accepted: number;
  /** The rate, in calls per millisecond, at the time of the window's first throttled call. Absent until then. */
  throttledRate?: number;
}

export class AdaptiveRate {
  /** When the latest pause ends. */
  pausedUntil = 0;
  /** The rate, in calls per millisecond, at the end of the latest pause. It rises from there. */
  callsPerMs = Number.POSITIVE_INFINITY;
  #nextStartAt = 0;
  #pauseMs = DEFAULT_PAUSE_MS;
  /** Estimates how many calls the provider accepts at once: the fewest accepted in any window that accepted some. */
  #burstCapacity = Number.POSITIVE_INFINITY;
  /** How many calls may start without waiting, to make up for the pause. */
  #burstCalls = 0;
  #window: Window | undefined;
  #lastSuccessfulWindow: Window | undefined;

  /** When the next call may start. */
  get nextCallAt(): number {
    return Math.max(this.pausedUntil, this.#nextStartAt);
  }

  /** Counts a call as accepted. Returns a function that undoes this, for the caller to call if it is throttled. */
  startCall(now: number): () => void {
    if (this.#window?.throttledRate !== undefined) this.#updateRate(this.#window);
    this.#window ??= { start: now, accepted: 0 };
    const window = this.#window;
    window.accepted++;
    if (this.#burstCalls > 1) this.#burstCalls--;
    else this.#nextStartAt = Math.max(this.nextCallAt, now - CATCH_UP_MS) + 1 / this.#rateAt(now);
    return () => void window.accepted--;
  }

  /** Starts or extends a pause, after one of this worker's calls was throttled. */
  pause(now: number, until: number): void {
    if (until <= this.pausedUntil) return;
    if (this.#window) this.#window.throttledRate ??= this.#rateAt(now);
    this.#pauseMs = until - now;
    this.pausedUntil = until;
    this.#nextStartAt = 0;
  }

  /** Waits for another worker's pause. This worker's rate did not cause that pause, so the rate is not lowered. */
  waitUntil(until: number): void {
    this.#nextStartAt = Math.max(this.#nextStartAt, until);
  }

  /** Starts from the pause and the rate that another worker has found. */
  adopt(until: number, rate: number): void {
    this.pausedUntil = until;
    this.callsPerMs = rate;
  }

  /** Leaves idle time out of the window, because time with no calls says nothing about the limit. */
  skipIdleTime(from: number, to: number): void {
    const idleMs = to - Math.max(from, this.pausedUntil);
    if (idleMs <= 0 || this.#window?.throttledRate !== undefined) return;
    for (const window of [this.#window, this.#lastSuccessfulWindow]) if (window) window.start += idleMs;
  }

  #rateAt(now: number): number {
    const doublingMs = clamp(
      PAUSES_TO_DOUBLE * Math.max(this.#pauseMs, 1 / this.callsPerMs),
      DOUBLING_MS.min,
      DOUBLING_MS.max,
    );
    return this.callsPerMs * 2 ** ((Math.max(0, now - this.pausedUntil) / doublingMs) ** 2);
  }

  #updateRate(endedWindow: Window): void {
    // Merge a window with no accepted calls into the previous window.
    if (endedWindow.accepted > 0 || !this.#lastSuccessfulWindow) this.#lastSuccessfulWindow = endedWindow;
    const { start, accepted, throttledRate = Number.POSITIVE_INFINITY } = this.#lastSuccessfulWindow;
    const achievedRate = Math.max(1, accepted) / Math.max(1, this.pausedUntil - start);
    const estimatedLimit = Math.max(Math.sqrt(achievedRate * throttledRate), MIN_KEPT_SHARE * throttledRate);
    this.callsPerMs = Math.min(estimatedLimit, MAX_RATE_TO_ACHIEVED_RATIO * achievedRate);
    this.#burstCapacity = Math.min(this.#burstCapacity, accepted || Number.POSITIVE_INFINITY);
    this.#burstCalls =
      endedWindow.accepted > 0
        ? Math.floor(BURST_SHARE * Math.min(this.#burstCapacity, this.callsPerMs * this.#pauseMs))
        : 0;
    this.#window = undefined;
  }
}
