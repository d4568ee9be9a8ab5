import { setTimeout as realSleep } from "node:timers/promises";
import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { BudgetExhausted, OutOfTime } from "../../src/base/errors.ts";
import { seededRandom } from "../../src/base/random.ts";
import { changeLedger, readLedger, reclaimLeases, usageOf } from "../../src/budget/ledger.ts";
import { runReplyKey } from "../../src/budget/replies.ts";
import { totalAmount } from "../../src/budget/usage.ts";
import { WorkerBudget } from "../../src/budget/worker-budget.ts";
import { memoryStores } from "../support/memory-stores.ts";

// The pause after a lost conditional write has to be on the fake clock too.
vi.mock("node:timers/promises", () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));

const ref = { runId: "run", attempt: "first" };
const sleep = (ms) => realSleep(ms);
const LOST_RESPONSE = "The store's response was lost.";
const never = new Promise(() => {});
const student = (usd) => ({ student: { usd, calls: 1 } });

beforeEach(() => {
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

async function openLedger() {
  const { records } = memoryStores(() => Date.now());
  await changeLedger(records, ref.runId, (ledger) => ({ ...ledger, attempt: ref.attempt }));
  return records;
}

function budgetOn(records, cap, { callsPerWorker = 1, expectedCalls = 1, deadline = Number.POSITIVE_INFINITY } = {}) {
  const ports = { records, now: () => Date.now(), sleep, signal: new AbortController().signal, deadline };
  return new WorkerBudget(ports, ref, { cap, callsPerWorker, expectedCalls });
}

const call = fc.record({
  worstCents: fc.integer({ min: 0, max: 30 }),
  share: fc.constantFrom(0.05, 0.5, 1, 1),
  ms: fc.constantFrom(1, 300, 3000, 45_000),
  noReply: fc.constantFrom(false, false, false, true),
});

const worker = fc.record({
  callsPerWorker: fc.integer({ min: 1, max: 4 }),
  calls: fc.array(call, { minLength: 1, maxLength: 12, size: "max" }),
  startMs: fc.constantFrom(0, 0, 100, 40_000),
  // At one of its writes, the worker dies, stalls past its lease, or gets an error although the write succeeded.
  fault: fc.option(
    fc.record({ kind: fc.constantFrom("dies", "stalls", "losesResponse"), atWrite: fc.integer({ min: 1, max: 8 }) }),
    { freq: 2 },
  ),
});

/** Resolves when the worker has settled or died. */
async function work(records, cap, { callsPerWorker, calls, startMs, fault }, name, bill) {
  const death = { happened: false, resolve: () => {} };
  const died = new Promise((resolve) => Object.assign(death, { resolve }));
  let writes = 0;
  async function put(...write) {
    const kind = ++writes === fault?.atWrite ? fault.kind : undefined;
    if (kind === "dies") death.resolve(Object.assign(death, { happened: true }));
    await (death.happened ? never : sleep(kind === "stalls" ? 70_000 : 5));
    const written = await records.put(...write);
    if (kind === "losesResponse") throw new Error(LOST_RESPONSE);
    return written;
  }
  const budget = budgetOn({ ...records, put }, cap, { callsPerWorker, expectedCalls: calls.length });
  const queue = [...calls.entries()];

  async function pay([index, { worstCents, share, ms, noReply }]) {
    const worst = worstCents / 100;
    const reservation = await budget.reserve(worst);
    if (death.happened) await never;
    bill(worst * share);
    await sleep(ms);
    if (noReply) return reservation.release({ unconfirmed: { usd: worst, calls: 1 } }, false);
    const usage = student(worst * share);
    const stored = await put(runReplyKey(ref.runId, `${name}-${index}`), {
      paid: { lease: reservation.lease, usage },
    }).catch(() => false);
    reservation.release(usage, stored);
  }
  async function live() {
    await sleep(startMs);
    const payQueuedCalls = async () => {
      while (queue.length > 0) await pay(queue.shift()).catch(ignoreExpected);
    };
    await Promise.all(Array.from({ length: callsPerWorker }, payQueuedCalls));
    await budget.settle().catch(ignoreExpected);
  }
  await Promise.race([live(), died]);
}

function ignoreExpected(error) {
  if (!(error instanceof BudgetExhausted) && error.message !== LOST_RESPONSE) throw error;
}

test("whatever workers do, the bill never exceeds the cap, the ledger never understates it, and all of them end", async () => {
  const caps = fc.record({
    usd: fc.integer({ min: 0, max: 300 }).map((cents) => cents / 100),
    calls: fc.constantFrom(3, 10, 25, 1000),
  });
  const workers = fc.array(worker, { minLength: 1, maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(caps, workers, fc.nat(), async (cap, plans, seed) => {
      vi.clearAllTimers();
      vi.spyOn(Math, "random").mockImplementation(seededRandom(seed));
      const records = await openLedger();
      const billed = { usd: 0, calls: 0 };
      const bill = (usd) => Object.assign(billed, { usd: billed.usd + usd, calls: billed.calls + 1 });
      let ended = false;
      const all = Promise.all(plans.map((plan, name) => work(records, cap, plan, name, bill))).finally(() => {
        ended = true;
      });
      for (let tries = 0; !ended && tries < 500; tries++) {
        await vi.advanceTimersByTimeAsync(15_000);
        await reclaimLeases(records, ref.runId, Date.now());
      }
      expect(ended).toBe(true);
      await all;

      await reclaimLeases(records, ref.runId, Number.POSITIVE_INFINITY);
      const booked = totalAmount(usageOf(await readLedger(records, ref.runId)));
      expect(billed.usd).toBeLessThanOrEqual(Math.min(cap.usd, booked.usd) + 1e-9);
      expect(billed.calls).toBeLessThanOrEqual(Math.min(cap.calls, booked.calls));
    }),
    { numRuns: 40 },
  );
});

test("a worker waits for money that another has reserved, and gets what that worker did not spend", async () => {
  const records = await openLedger();
  const cap = { usd: 1, calls: 10 };
  const [first, second] = [budgetOn(records, cap), budgetOn(records, cap)];
  const reservation = await first.reserve(0.9);
  const granted = vi.fn();
  second.reserve(0.9).then(granted);
  await vi.advanceTimersByTimeAsync(120_000);
  expect(granted).not.toHaveBeenCalled();

  reservation.release(student(0.05), true);
  await first.settle();
  await vi.advanceTimersByTimeAsync(1000);
  expect(granted).toHaveBeenCalled();
});

test("a worker near its deadline stops waiting, so that its handler is invoked again", async () => {
  const records = await openLedger();
  const cap = { usd: 1, calls: 10 };
  await budgetOn(records, cap).reserve(0.9);
  await expect(budgetOn(records, cap, { deadline: Date.now() + 1000 }).reserve(0.9)).rejects.toThrow(OutOfTime);
});

test("a worker of an earlier attempt gets no money", async () => {
  const records = await openLedger();
  await changeLedger(records, ref.runId, (ledger) => ({ ...ledger, attempt: "second" }));
  await expect(budgetOn(records, { usd: 1, calls: 10 }).reserve(0.1)).rejects.toThrow("stopped");
});

test("a worker that cannot tell whether it gave its lease back spends no more of it", async () => {
  const records = await openLedger();
  const cap = { usd: 1, calls: 10 };
  const put = vi.fn(records.put);
  const unsure = budgetOn({ ...records, put }, cap, { expectedCalls: 5 });
  (await unsure.reserve(0.4)).release(student(0.1), true);
  put.mockImplementationOnce(async (...write) => {
    await records.put(...write);
    throw new Error(LOST_RESPONSE);
  });
  await expect(unsure.settle()).rejects.toThrow(LOST_RESPONSE);

  const other = budgetOn(records, cap);
  (await other.reserve(0.9)).release(student(0.9), true);
  await other.settle();
  await expect(unsure.reserve(0.4)).rejects.toThrow(BudgetExhausted);
});

test("no heartbeat outlives its lease", async () => {
  const records = await openLedger();
  const put = (...write) => sleep(50).then(() => records.put(...write));
  const budget = budgetOn({ ...records, put }, { usd: 1, calls: 10 });
  budget.reserve(0.1).then((reservation) => reservation.release(student(0.1), true));
  // The first heartbeat is halfway through its write.
  await vi.advanceTimersByTimeAsync(10_075);
  budget.settle();
  await vi.advanceTimersByTimeAsync(1000);
  expect(vi.getTimerCount()).toBe(0);
});
