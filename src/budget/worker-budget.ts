import { randomUUID } from "node:crypto";
import { omit } from "es-toolkit";
import pLimit from "p-limit";
import { BudgetExhausted, OutOfTime, RunError } from "../base/errors.ts";
import type { RunRef } from "../base/run-ref.ts";
import type { Records } from "../store/ports.ts";
import { changeLedger, type Lease, type Ledger, reclaimLeases, remainingBudget } from "./ledger.ts";
import {
  type Amount,
  addUsage,
  fitsWithin,
  maxAmount,
  minAmount,
  minus,
  NO_USAGE,
  plus,
  times,
  totalAmount,
  type Usage,
  ZERO_AMOUNT,
} from "./usage.ts";

const LEASE_TERM_MS = 30_000;
const HEARTBEAT_MS = 10_000;
const WAIT_FOR_MONEY_MS = 200;
/** A lease allows for calls this many times as costly as the current one, so a longer row needs no renewal. */
const COST_MARGIN = 1.25;

/** Money set aside for one call, at its worst-case cost. */
export interface Reservation {
  /** The id of the lease that pays for the call. */
  lease: string;
  /** Ends the reservation and records the real usage. `stored` is true if a stored reply also records that usage. */
  release(usage: Partial<Usage>, stored: boolean): void;
}

export interface WorkerBudgetOptions {
  cap: Amount;
  /** How many calls the worker makes at once. */
  callsPerWorker: number;
  /** How many calls the worker expects to make in total. */
  expectedCalls: number;
}

interface WorkerBudgetPorts {
  records: Records;
  now(): number;
  sleep(ms: number, signal: AbortSignal): Promise<void>;
  signal: AbortSignal;
  deadline: number;
}

/**
 * One worker's share of the budget. It leases a block from the ledger, and reserves each call's worst-case cost from
 * that block. Most calls therefore need no write to the ledger.
 */
export class WorkerBudget {
  readonly #ports: WorkerBudgetPorts;
  readonly #ref: RunRef;
  readonly #options: WorkerBudgetOptions;
  readonly #reserveQueue = pLimit(1);
  readonly #ledgerQueue = pLimit(1);
  /** The calls in flight. Each key resolves when its call ends, and each value is that call's worst case. */
  readonly #reservations = new Map<Promise<void>, Amount>();
  #leaseId = randomUUID();
  #lease: Lease | undefined;
  #usage = NO_USAGE;
  #unstored = ZERO_AMOUNT;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(ports: WorkerBudgetPorts, ref: RunRef, options: WorkerBudgetOptions) {
    this.#ports = ports;
    this.#ref = ref;
    this.#options = options;
  }

  /** Reserves a call's worst case. If money is short, waits for other calls to return what they did not spend. */
  reserve(worstUsd: number): Promise<Reservation> {
    const worstCase = { usd: worstUsd, calls: 1 };
    return this.#reserveQueue(async () => {
      for (;;) {
        this.#ports.signal.throwIfAborted();
        const inFlight = [...this.#reservations.keys()];
        const reservation = await this.#ledgerQueue(() => this.#tryToReserve(worstCase));
        if (reservation) return reservation;
        if (inFlight.length > 0) await Promise.race(inFlight);
        else await this.#waitForOtherWorkers(worstCase);
      }
    });
  }

  /** Waits for the calls in flight, then records the usage in the ledger and closes the lease. */
  async settle(): Promise<Ledger | undefined> {
    await Promise.all(this.#reservations.keys());
    return this.#ledgerQueue(async () => {
      clearInterval(this.#heartbeat);
      this.#heartbeat = undefined;
      if (!this.#lease) return undefined;
      const ledger = await this.#changeLedger((current) =>
        this.#leaseId in current.leases
          ? {
              ...current,
              settled: addUsage(current.settled, this.#usage),
              leases: omit(current.leases, [this.#leaseId]),
            }
          : undefined,
      );
      this.#leaseId = randomUUID();
      this.#lease = undefined;
      this.#usage = NO_USAGE;
      this.#unstored = ZERO_AMOUNT;
      return ledger;
    });
  }

  #changeLedger(change: (ledger: Ledger) => Ledger | undefined): Promise<Ledger> {
    // A write that throws may still have been applied, so treat the lease as expired until a renewal succeeds.
    this.#lease &&= { ...this.#lease, deadline: 0 };
    return changeLedger(this.#ports.records, this.#ref.runId, change);
  }

  #leaseCovers(worstCase: Amount): boolean {
    const lease = this.#lease;
    if (!lease || this.#ports.now() >= lease.deadline) return false;
    const atRisk = plus(...this.#reservations.values(), worstCase);
    return (
      fitsWithin(plus(totalAmount(this.#usage), atRisk), lease.limit) &&
      fitsWithin(plus(minus(this.#unstored, lease.unstored), atRisk), lease.exposure)
    );
  }

  async #tryToReserve(worstCase: Amount): Promise<Reservation | undefined> {
    if (!this.#leaseCovers(worstCase)) await this.#renew(worstCase);
    if (!this.#leaseCovers(worstCase)) return undefined;

    let finish = () => {};
    const finished = new Promise<void>((resolve) => {
      finish = resolve;
    });
    this.#reservations.set(finished, worstCase);
    const release: Reservation["release"] = (usage, stored) => {
      this.#usage = addUsage(this.#usage, usage);
      if (!stored) this.#unstored = plus(this.#unstored, totalAmount(usage));
      this.#reservations.delete(finished);
      finish();
    };
    return { lease: this.#leaseId, release };
  }

  /** Renews the lease, and grows it for more calls that cost `worstCase`. With `ZERO_AMOUNT`, this is a heartbeat. */
  async #renew(worstCase: Amount): Promise<void> {
    const { cap, callsPerWorker, expectedCalls } = this.#options;
    const ledger = await this.#changeLedger((current) => {
      if (current.attempt !== this.#ref.attempt) throw new RunError("The run was stopped.");
      const reserved = plus(...this.#reservations.values());
      // What this worker has spent, plus the worst case of its calls in flight.
      const committed = plus(totalAmount(this.#usage), reserved);
      // The cap, less what is already spent and what the other workers have leased.
      const available = remainingBudget(cap, current, Object.values(omit(current.leases, [this.#leaseId])));
      const parallelCalls = {
        usd: worstCase.usd * callsPerWorker * COST_MARGIN,
        calls: worstCase.calls * callsPerWorker,
      };
      const nextBlock = { usd: times(parallelCalls, 2).usd, calls: worstCase.calls * expectedCalls };
      const previousLease = current.leases[this.#leaseId];
      const wantedLimit = maxAmount(previousLease?.limit ?? ZERO_AMOUNT, plus(committed, nextBlock));
      const lease: Lease = {
        // If even one more call does not fit, keep only what is committed, so that other workers can have the rest.
        limit: fitsWithin(plus(committed, worstCase), available) ? minAmount(wantedLimit, available) : committed,
        // The most that the worker can have in flight. The run is charged this much if the worker dies.
        exposure: maxAmount(
          previousLease?.exposure ?? ZERO_AMOUNT,
          maxAmount(parallelCalls, plus(reserved, worstCase)),
        ),
        unstored: this.#unstored,
        usage: this.#usage,
        deadline: this.#ports.now() + LEASE_TERM_MS,
      };
      return { ...current, leases: { ...current.leases, [this.#leaseId]: lease } };
    });
    this.#lease = ledger.leases[this.#leaseId];
    // Ignore a failed heartbeat. The next reservation must then renew the lease, and reports any lasting error.
    this.#heartbeat ??= setInterval(
      () => this.#ledgerQueue(() => this.#lease && this.#renew(ZERO_AMOUNT)).catch(() => {}),
      HEARTBEAT_MS,
    ).unref();
  }

  /** Closes this worker's lease before waiting, so that two workers never wait for each other's money. */
  async #waitForOtherWorkers(worstCase: Amount): Promise<void> {
    const { records, now, sleep, signal, deadline } = this.#ports;
    const ledger = await this.settle();
    const lapsed = Object.values(ledger?.leases ?? {}).filter((lease) => lease.lapsed);
    if (ledger && !fitsWithin(worstCase, remainingBudget(this.#options.cap, ledger, lapsed))) {
      throw new BudgetExhausted("The cap leaves no room for another call.");
    }
    if (now() + LEASE_TERM_MS > deadline) throw new OutOfTime("Other workers still hold the money.");
    await reclaimLeases(records, this.#ref.runId, now());
    await sleep(WAIT_FOR_MONEY_MS * (1 + Math.random()), signal);
  }
}
