import { randomUUID } from "node:crypto";
import { omit } from "es-toolkit";
import pLimit from "p-limit";
import { BudgetExhausted, OutOfTime, RunError } from "../base/errors.ts";
import type { RunRef } from "../base/run-ref.ts";
import type { Records } from "../store/ports.ts";
import { changeLedger, type Lease, type Ledger, reclaimLeases, roomLeft } from "./ledger.ts";
import {
  type Amount,
  addUsage,
  fits,
  larger,
  minus,
  NO_USAGE,
  NOTHING,
  plus,
  smaller,
  times,
  totalOf,
  type Usage,
} from "./usage.ts";

const LEASE_TERM_MS = 30_000;
const HEARTBEAT_MS = 10_000;
const WAIT_FOR_MONEY_MS = 200;
/** Rows differ in length. This much slack saves a renewal for each slightly longer one. */
const SLACK = 1.25;

export interface Reservation {
  lease: string;
  /** `stored` says that the run's replies now account for this usage. */
  release(usage: Partial<Usage>, stored: boolean): void;
}

export interface WorkerBudgetOptions {
  cap: Amount;
  /** How many calls the worker makes at once. */
  callsPerWorker: number;
  /** How many calls it expects to make in all. */
  expectedCalls: number;
}

interface WorkerBudgetPorts {
  records: Records;
  now(): number;
  sleep(ms: number, signal: AbortSignal): Promise<void>;
  signal: AbortSignal;
  deadline: number;
}

/** One worker's share of the budget: it leases a block from the ledger, and holds each call's worst case against it. */
export class WorkerBudget {
  readonly #ports: WorkerBudgetPorts;
  readonly #ref: RunRef;
  readonly #options: WorkerBudgetOptions;
  readonly #waiting = pLimit(1);
  readonly #ledgerTurn = pLimit(1);
  readonly #holds = new Map<Promise<void>, Amount>();
  #id = randomUUID();
  #lease: Lease | undefined;
  #usage = NO_USAGE;
  #unstored = NOTHING;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(ports: WorkerBudgetPorts, ref: RunRef, options: WorkerBudgetOptions) {
    this.#ports = ports;
    this.#ref = ref;
    this.#options = options;
  }

  /** Waits while other calls hold the money, since most of a worst case comes back. */
  reserve(worstUsd: number): Promise<Reservation> {
    const worst = { usd: worstUsd, calls: 1 };
    return this.#waiting(async () => {
      for (;;) {
        this.#ports.signal.throwIfAborted();
        const inFlight = [...this.#holds.keys()];
        const hold = await this.#ledgerTurn(() => this.#tryToHold(worst));
        if (hold) return hold;
        if (inFlight.length > 0) await Promise.race(inFlight);
        else await this.#waitForOthers(worst);
      }
    });
  }

  /** Waits for the calls in flight, then books what was spent and frees the rest. */
  async settle(): Promise<Ledger | undefined> {
    await Promise.all(this.#holds.keys());
    return this.#ledgerTurn(async () => {
      clearInterval(this.#heartbeat);
      this.#heartbeat = undefined;
      if (!this.#lease) return undefined;
      const ledger = await this.#change((current) =>
        this.#id in current.leases
          ? { ...current, settled: addUsage(current.settled, this.#usage), leases: omit(current.leases, [this.#id]) }
          : undefined,
      );
      this.#id = randomUUID();
      this.#lease = undefined;
      this.#usage = NO_USAGE;
      this.#unstored = NOTHING;
      return ledger;
    });
  }

  #change(change: (ledger: Ledger) => Ledger | undefined): Promise<Ledger> {
    // A write that seems to fail may have gone through, so the lease is not spent from until it is renewed.
    this.#lease &&= { ...this.#lease, deadline: 0 };
    return changeLedger(this.#ports.records, this.#ref.runId, change);
  }

  #covers(worst: Amount): boolean {
    const lease = this.#lease;
    if (!lease || this.#ports.now() >= lease.deadline) return false;
    const atRisk = plus(...this.#holds.values(), worst);
    return (
      fits(plus(totalOf(this.#usage), atRisk), lease.limit) &&
      fits(plus(minus(this.#unstored, lease.unstored), atRisk), lease.exposure)
    );
  }

  async #tryToHold(worst: Amount): Promise<Reservation | undefined> {
    if (!this.#covers(worst)) await this.#renew(worst);
    if (!this.#covers(worst)) return undefined;

    let finish = () => {};
    const finished = new Promise<void>((resolve) => {
      finish = resolve;
    });
    this.#holds.set(finished, worst);
    const release: Reservation["release"] = (usage, stored) => {
      this.#usage = addUsage(this.#usage, usage);
      if (!stored) this.#unstored = plus(this.#unstored, totalOf(usage));
      this.#holds.delete(finished);
      finish();
    };
    return { lease: this.#id, release };
  }

  /** Asks for a block of calls like `worst`. With `NOTHING`, it only shows that the worker lives. */
  async #renew(worst: Amount): Promise<void> {
    const { cap, callsPerWorker, expectedCalls } = this.#options;
    const ledger = await this.#change((current) => {
      if (current.attempt !== this.#ref.attempt) throw new RunError("The run was stopped.");
      const held = plus(...this.#holds.values());
      const committed = plus(totalOf(this.#usage), held);
      const room = roomLeft(cap, current, Object.values(omit(current.leases, [this.#id])));
      const wave = { usd: worst.usd * callsPerWorker * SLACK, calls: worst.calls * callsPerWorker };
      const block = { usd: times(wave, 2).usd, calls: worst.calls * expectedCalls };
      const before = current.leases[this.#id];
      const wanted = larger(before?.limit ?? NOTHING, plus(committed, block));
      const lease: Lease = {
        limit: fits(plus(committed, worst), room) ? smaller(wanted, room) : committed,
        exposure: larger(before?.exposure ?? NOTHING, larger(wave, plus(held, worst))),
        unstored: this.#unstored,
        usage: this.#usage,
        deadline: this.#ports.now() + LEASE_TERM_MS,
      };
      return { ...current, leases: { ...current.leases, [this.#id]: lease } };
    });
    this.#lease = ledger.leases[this.#id];
    // A failed heartbeat needs no handling: the lease runs out, and the next hold meets the same error.
    this.#heartbeat ??= setInterval(
      () => this.#ledgerTurn(() => this.#lease && this.#renew(NOTHING)).catch(() => {}),
      HEARTBEAT_MS,
    ).unref();
  }

  /** A worker waits with no lease, so two of them never wait for each other. */
  async #waitForOthers(worst: Amount): Promise<void> {
    const { records, now, sleep, signal, deadline } = this.#ports;
    const ledger = await this.settle();
    const lapsed = Object.values(ledger?.leases ?? {}).filter((lease) => lease.lapsed);
    if (ledger && !fits(worst, roomLeft(this.#options.cap, ledger, lapsed))) {
      throw new BudgetExhausted("The cap leaves no room for another call.");
    }
    if (now() + LEASE_TERM_MS > deadline) throw new OutOfTime("Other workers still hold the money.");
    await reclaimLeases(records, this.#ref.runId, now());
    await sleep(WAIT_FOR_MONEY_MS * (1 + Math.random()), signal);
  }
}
