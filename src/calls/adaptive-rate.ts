/**
 * Finds a provider's rate limit from its refusals alone, whether it counts requests or tokens.
 * A spell runs from the end of one pause to the end of the next. The limit is at least the rate that a spell achieved,
 * and below the pace that drew the refusal, so the next pace lies between the two. It then rises, ever faster.
 */
import { clamp } from "es-toolkit";

/** A pace is at most this many times what its last spell achieved. */
const MAX_OVER_ACHIEVED = 5;
/** A short spell achieves little even just above the limit, so below that bound a refusal leaves this much of the pace. */
const MIN_KEPT = 0.85;
/** The pace doubles in the time of this many pauses or calls, so that trying for more costs a small share of the time. */
const PAUSES_TO_DOUBLE = 40;
const DOUBLING_MS = { least: 5000, most: 60_000 };
/** Of what the provider has saved up in a pause. The rest absorbs the network's jitter. */
const BURST_SHARE = 0.8;
const USUAL_PAUSE_MS = 1000;
/** Timers fire late, and a fast pace makes up for this much. */
const CATCH_UP_MS = 10;

interface Window {
  start: number;
  accepted: number;
  /** Calls a millisecond when it was first refused. */
  refusedAt?: number;
}

export class AdaptiveRate {
  /** When the latest pause ends. */
  until = 0;
  /** Calls a millisecond at that time. */
  rate = Number.POSITIVE_INFINITY;
  #nextAt = 0;
  #pauseMs = USUAL_PAUSE_MS;
  /** The fewest calls that a spell has got through, which is about what the provider takes at once. */
  #capacity = Number.POSITIVE_INFINITY;
  /** Calls that may start at once, to make up for the pause. */
  #saved = 0;
  #spell: Window | undefined;
  #fruitful: Window | undefined;

  /** When the next call may start. */
  get opensAt(): number {
    return Math.max(this.until, this.#nextAt);
  }

  /** Counts a call, and returns what to do if the provider refuses it. */
  start(now: number): () => void {
    if (this.#spell?.refusedAt !== undefined) this.#learn(this.#spell);
    this.#spell ??= { start: now, accepted: 0 };
    const spell = this.#spell;
    spell.accepted++;
    if (this.#saved > 1) this.#saved--;
    else this.#nextAt = Math.max(this.opensAt, now - CATCH_UP_MS) + 1 / this.#rateAt(now);
    return () => void spell.accepted--;
  }

  pause(now: number, until: number): void {
    if (until <= this.until) return;
    if (this.#spell) this.#spell.refusedAt ??= this.#rateAt(now);
    this.#pauseMs = until - now;
    this.until = until;
    this.#nextAt = 0;
  }

  /** Another worker's pause. It was that worker's pace that drew the refusal, so this one's stays. */
  wait(until: number): void {
    this.#nextAt = Math.max(this.#nextAt, until);
  }

  /** Starts from what another worker has learned. */
  adopt(until: number, rate: number): void {
    this.until = until;
    this.rate = rate;
  }

  /** Time with no call to make says nothing about the limit. */
  skip(from: number, to: number): void {
    const idleMs = to - Math.max(from, this.until);
    if (idleMs <= 0 || this.#spell?.refusedAt !== undefined) return;
    for (const spell of [this.#spell, this.#fruitful]) if (spell) spell.start += idleMs;
  }

  #rateAt(now: number): number {
    const doublingMs = clamp(
      PAUSES_TO_DOUBLE * Math.max(this.#pauseMs, 1 / this.rate),
      DOUBLING_MS.least,
      DOUBLING_MS.most,
    );
    return this.rate * 2 ** ((Math.max(0, now - this.until) / doublingMs) ** 2);
  }

  #learn(ended: Window): void {
    // A spell in which nothing got through only lengthens the one before it.
    if (ended.accepted > 0 || !this.#fruitful) this.#fruitful = ended;
    const { start, accepted, refusedAt = Number.POSITIVE_INFINITY } = this.#fruitful;
    const achieved = Math.max(1, accepted) / Math.max(1, this.until - start);
    const between = Math.max(Math.sqrt(achieved * refusedAt), MIN_KEPT * refusedAt);
    this.rate = Math.min(between, MAX_OVER_ACHIEVED * achieved);
    this.#capacity = Math.min(this.#capacity, accepted || Number.POSITIVE_INFINITY);
    this.#saved =
      ended.accepted > 0 ? Math.floor(BURST_SHARE * Math.min(this.#capacity, this.rate * this.#pauseMs)) : 0;
    this.#spell = undefined;
  }
}
