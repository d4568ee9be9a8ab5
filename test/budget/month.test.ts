import { range, sum } from "es-toolkit";
import fc from "fast-check";
import { expect, test } from "vitest";
import { changeLedger } from "../../src/budget/ledger.ts";
import { leaseFromMonth, readMonth, resettleMonth, settleMonth } from "../../src/budget/month.ts";
import { addUsage, NO_USAGE, ZERO_AMOUNT } from "../../src/budget/usage.ts";
import { reserveGpu, settleGpu } from "../../src/gpu/money.ts";
import { memoryStores } from "../support/memory-stores.ts";

const HOUR_MS = 3_600_000;

function monthOf(monthlyUsd) {
  const clock = { now: Date.UTC(2027, 0, 31, 12) };
  const { records } = memoryStores(() => clock.now);
  return {
    clock,
    records,
    lease: (runId, capUsd, attempt = "1") => leaseFromMonth(records, { runId, attempt, capUsd, monthlyUsd }, clock.now),
    settle: (runId, attempt = "1") => settleMonth(records, { runId, attempt }, clock.now),
    spend: (runId, usd) =>
      changeLedger(records, runId, (ledger) => ({
        ...ledger,
        settled: addUsage(ledger.settled, { student: { usd, calls: 1 } }),
      })),
    async totals() {
      const { spentUsd, shares } = await readMonth(records, clock.now);
      return { spentUsd, heldUsd: sum(Object.values(shares).map(({ heldUsd }) => heldUsd)) };
    },
  };
}

test("runs that start together get no more than the month has", async () => {
  const month = monthOf(12);
  const answers = await Promise.all(range(6).map((run) => month.lease(`run-${run}`, 5)));
  expect(answers.filter((shortfall) => !shortfall)).toHaveLength(2);
  expect(answers).toContainEqual({ neededUsd: 5, unspentUsd: 12, worthWaiting: true });
});

test("reserved budget carries into the next month, which is charged for the run", async () => {
  const month = monthOf(10);
  await month.lease("old", 4);
  await month.spend("old", 4);
  await month.settle("old");
  await month.lease("late", 6);
  month.clock.now += 13 * HOUR_MS;
  expect(await month.lease("new", 5)).toMatchObject({ unspentUsd: 10, worthWaiting: true });
  await month.spend("late", 3);
  await month.settle("late");
  await resettleMonth(month.records, month.clock.now);
  expect(await month.totals()).toEqual({ spentUsd: 3, heldUsd: 0 });
  // A Lambda whose clock is behind sees the new month too.
  expect((await readMonth(month.records, month.clock.now - 2 * HOUR_MS)).month).toBe("2027-02");
});

test("a worker's open lease counts at its full limit until it is reclaimed", async () => {
  const month = monthOf(10);
  await month.lease("run", 5);
  const [limit, exposure] = [2, 0.5].map((usd) => ({ usd, calls: 1 }));
  const lease = { limit, exposure, unstored: ZERO_AMOUNT, usage: NO_USAGE, deadline: month.clock.now + 30_000 };
  await changeLedger(month.records, "run", (ledger) => ({ ...ledger, leases: { worker: lease } }));
  await month.settle("run");
  expect(await month.totals()).toEqual({ spentUsd: 0, heldUsd: 2 });
  month.clock.now += 60_000;
  await resettleMonth(month.records, month.clock.now);
  expect(await month.totals()).toEqual({ spentUsd: 0.5, heldUsd: 0 });
});

test("a GPU that outlives its run counts at its reservation, and is then charged at its real cost", async () => {
  const month = monthOf(10);
  const ref = { runId: "run", attempt: "1" };
  await month.lease("run", 5);
  await changeLedger(month.records, "run", (ledger) => ({ ...ledger, attempt: "1" }));
  await reserveGpu(month.records, ref, () => 4);
  await month.settle("run");
  expect(await month.totals()).toEqual({ spentUsd: 0, heldUsd: 4 });
  const launch = { at: 0, deadline: 4 * HOUR_MS, usdPerHour: 1 };
  await settleGpu(month.records, { ...ref, launch } as never, HOUR_MS);
  await resettleMonth(month.records, month.clock.now);
  expect(await month.totals()).toEqual({ spentUsd: 1, heldUsd: 0 });
});

test("no order of starts, endings, resumes and repeats overspends or miscounts a month", async () => {
  const action = fc.record({
    run: fc.nat(3),
    kind: fc.constantFrom("lease", "spend", "settle", "sweep"),
    usd: fc.nat(5),
  });
  const property = fc.asyncProperty(fc.array(action, { minLength: 20, maxLength: 40 }), async (actions) => {
    const month = monthOf(9);
    month.clock.now = Date.UTC(2027, 0, 1);
    const runs = range(4).map((run) => ({ id: `run-${run}`, attempt: 0, active: false, spent: 0 }));
    for (const { run: index, kind, usd } of actions) {
      const run = runs[index];
      if (kind === "lease") {
        const attempt = run.attempt + (run.active ? 0 : 1);
        if (!(await month.lease(run.id, 5, `${attempt}`))) Object.assign(run, { attempt, active: true });
      } else if (kind === "spend" && run.active && run.spent + usd <= 5) {
        run.spent += usd;
        await month.spend(run.id, usd);
      } else if (kind === "settle") {
        await month.settle(run.id, `${run.attempt}`);
        run.active = false;
      } else if (kind === "sweep") {
        month.clock.now += HOUR_MS;
        await resettleMonth(month.records, month.clock.now);
      }
      const { spentUsd, heldUsd } = await month.totals();
      expect(spentUsd + heldUsd).toBe(sum(runs.map(({ active, spent }) => (active ? 5 : spent))));
      expect(spentUsd + heldUsd).toBeLessThanOrEqual(9);
    }
  });
  await fc.assert(property, { numRuns: 50 });
});
