import { describe, expect, test } from "vitest";
import { endingNoticeOf } from "../../src/aws/ending-notice.ts";
import { leaseFromMonth, readMonth, resettleMonth, settleMonth } from "../../src/budget/month.ts";
import { readRentals } from "../../src/gpu/rentals.ts";
import { ModelError } from "../../src/models/model.ts";
import { findRun } from "../../src/run/status.ts";
import { runState } from "../../src/states/index.ts";
import { queueOf, textOf } from "../support/scripted-task.ts";
import { G6_USD_PER_HOUR, GEMMA, gpuHarness, MINUTE } from "./harness.ts";

const HAIKU = "anthropic/claude-haiku-5-5";
const SONNET = "anthropic/claude-sonnet-5-6";
const ACQUIRE_STATE = "AcquireHost";

const beforeHandler = (handler, act) => async (event, ports) => {
  if (event.handler === handler) await act(event);
  return runState(event, ports);
};
const fail = (message) => () => Promise.reject(new ModelError(message));

describe("a run with a GPU", () => {
  test.each([
    ["Ollama alone", {}],
    ["Claude reflecting", { reflection: SONNET }],
    ["a Claude student", { student: HAIKU }],
  ])("with %s launches one instance, ends it, and pays for its time", async (_name, settings) => {
    const harness = gpuHarness({ settings });
    const { result } = await harness.run();
    expect(result).toMatchObject({ status: "completed", verdict: "better", usage: { unconfirmedUsd: 0 } });
    expect(harness.ec2.launched).toMatchObject([
      { type: "g6.xlarge", models: ["gemma3:12b"], endedAt: harness.clock.now },
    ]);
    expect(result.usage.gpuUsd).toBeCloseTo(harness.gpuBillUsd(), 7);
    expect(result.usage.costUsd).toBeCloseTo(harness.gpuBillUsd() + harness.billedUsd(), 7);
  });

  test("launches and charges once when every host handler runs twice at once", async () => {
    const harness = gpuHarness();
    harness.ec2.launchErrorFor = ({ subnet }) =>
      subnet === "a" && { code: "InsufficientInstanceCapacity", message: "" };
    const twice = async (event, ports) =>
      /Host/.test(event.handler)
        ? (await Promise.all([runState(event, ports), runState(event, ports)]))[0]
        : runState(event, ports);
    const { result } = await harness.run({ invokeState: twice });
    expect(harness.ec2.launched).toHaveLength(1);
    expect(result).toMatchObject({ status: "completed", usage: { gpuUsd: expect.closeTo(harness.gpuBillUsd(), 7) } });
  });

  test("stays under 2,500 history events after the longest queue, wake and boot", async () => {
    const harness = gpuHarness({ settings: { optimizer: "espo-paper" }, host: { maxGpus: 0 } });
    const gpuFreeAt = harness.clock.now + 23.5 * 60 * MINUTE;
    harness.ollama.pullMs = 27.5 * MINUTE;
    const freeGpu = () => {
      if (harness.clock.now < gpuFreeAt || harness.ports.host.maxGpus > 0) return;
      harness.ports.host.maxGpus = 1;
      harness.ollama.asleepUntil = harness.clock.now + 14 * MINUTE;
    };
    const { result } = await harness.run({ invokeState: beforeHandler("AcquireHost", freeGpu) });
    expect(result.status).toBe("completed");
    // A Task state adds 5 events, and a Choice or Wait state adds 2. Counting 7 for other states also covers Maps.
    const events = harness.states.map((name) => ({ AcquireHost: 5, HostPending: 2, WaitForHost: 2 })[name] ?? 7);
    expect(events.reduce((sum, count) => sum + count)).toBeLessThan(2500);
  });
});

describe("no instance is launched", () => {
  test("for Claude alone", async () => {
    const harness = gpuHarness({ settings: { student: HAIKU, reflection: SONNET } });
    expect((await harness.run()).result).toMatchObject({ status: "completed", usage: { gpuUsd: 0 } });
    expect(harness.states).not.toContain(ACQUIRE_STATE);
    expect(harness.ec2.requests).toEqual([]);
  });

  test("with the user's own host, whose gateway is woken first", async () => {
    const harness = gpuHarness({ host: { kind: "own" } });
    harness.ollama.asleepUntil = harness.clock.now + 3 * MINUTE;
    expect((await harness.run()).result).toMatchObject({ status: "completed", usage: { costUsd: 0 } });
    expect(harness.states).toEqual(expect.arrayContaining([ACQUIRE_STATE, "WaitForHost"]));
    expect(harness.ec2.requests).toEqual([]);
  });

  test("when Claude's key is bad", async () => {
    const harness = gpuHarness({ settings: { reflection: SONNET } });
    harness.ports.models.preflight = fail("Bad key.");
    expect((await harness.run()).result.error.message).toBe("Bad key.");
    expect(harness.ec2.requests).toEqual([]);
  });

  test.each([
    [{ host: { kind: "none" } }, /maxGpus is 0.*ollamaHost/],
    [{ settings: { student: "ollama/llama3.3" } }, /Use a tag with the size/],
    [{ settings: { maxCostUsd: 0.1 } }, /too little to start one.*Raise maxCostUsd/],
    [{ host: { maxGpus: 0 } }, /24 hours.*higher maxGpus/],
  ])("and the cause is given, for %j", async (options, message) => {
    const harness = gpuHarness(options);
    const { result } = await harness.run();
    expect(result).toMatchObject({ status: "failed", usage: { costUsd: 0, unconfirmedUsd: 0 } });
    expect(result.error.message).toMatch(message);
    expect(harness.ec2.requests).toEqual([]);
  });
});

describe("the GPU's time", () => {
  test.each([
    ["maxCostUsd", { settings: { maxCostUsd: 0.5 } }, 0.5],
    ["maxCostUsd", { settings: { maxCostUsd: 1, reflection: SONNET } }, 1],
    ["maxGpuHours", { host: { maxGpuHours: 0.5 } }, G6_USD_PER_HOUR / 2],
  ])("runs low under %s, and the run stops searching but still tests its winner", async (limit, options, maxUsd) => {
    const harness = gpuHarness({ ...options, callMs: 8000 });
    const { result } = await harness.run();
    expect(result).toMatchObject({ status: "budget_exhausted", verdict: "better" });
    expect(result.rows.test).toBeGreaterThanOrEqual(30);
    expect(result.notes.join(" ")).toContain(`minutes that ${limit} allowed`);
    // The cost would stay under the limit even if the instance ran until its timer.
    const [{ at, deadline }] = harness.ec2.launched;
    expect((G6_USD_PER_HOUR * (deadline - at)) / (60 * MINUTE) + harness.billedUsd()).toBeLessThan(maxUsd);
  });

  test("is kept for the validation rows when the race on training rows would use it all", async () => {
    const harness = gpuHarness({ host: { maxGpuHours: 0.5 }, callMs: 6000 });
    const { result } = await harness.run();
    expect(result).toMatchObject({ status: "budget_exhausted", comparison: { validation: { rows: 16 } } });
  });

  test("is kept for the test when only the judge is on the GPU", async () => {
    const metric = { name: "judge", rubric: "Names the right queue.", model: GEMMA };
    const settings = { student: HAIKU, reflection: SONNET, metric };
    const harness = gpuHarness({ settings, host: { maxGpuHours: 0.5 }, callMs: 4000 });
    const { respond } = harness.script;
    harness.script.respond = (request) => {
      if (!request.schema?.properties.grade) return respond(request);
      const [, topic, reply] = / about (\w+).*<reply-\w+>\n(\w+)/s.exec(textOf(request));
      // The judge's call takes the same time as any other, and needs the instance.
      respond({ ...request, schema: undefined });
      return JSON.stringify({ reason: "The queue matters.", grade: reply === queueOf(topic) ? "full" : "none" });
    };
    const { result } = await harness.run();
    expect(result).toMatchObject({ status: "budget_exhausted", verdict: "better" });
    expect(result.rows.test).toBeGreaterThanOrEqual(30);
  });

  test("runs out during a large test, whose verdict uses the rows that were finished", async () => {
    const harness = gpuHarness({ settings: { maxCostUsd: 0.5, test: 300 }, callMs: 5000 });
    const { result } = await harness.run();
    expect(result.status).toBe("budget_exhausted");
    expect(result.rows.test).toBeGreaterThan(30);
    expect(result.rows.test).toBeLessThan(300);
    expect(result.usage.costUsd).toBeLessThan(0.5);
  });

  test("of an earlier attempt shortens the next one's timer", async () => {
    const harness = gpuHarness({ settings: { maxCostUsd: 1 } });
    const lost = await harness.started();
    await harness.runHandler("AcquireHost", lost);
    harness.clock.now += 30 * MINUTE;
    const { result } = await harness.run();
    const [first, second] = harness.ec2.launched;
    expect(first.endedAt).toBe(second.at);
    expect((G6_USD_PER_HOUR * (second.deadline - first.at)) / (60 * MINUTE)).toBeLessThan(1);
    expect(result.usage.gpuUsd).toBeCloseTo(harness.gpuBillUsd(), 7);
  });
});

describe("the instance is ended and charged", () => {
  test("after a failure, which keeps its cause", async () => {
    const harness = gpuHarness();
    const { result, failure } = await harness.run({ invokeState: beforeHandler("Diagnose", fail("Broken.")) });
    expect(failure.message).toContain("Broken.");
    expect(harness.ec2.running()).toEqual([]);
    expect(result).toMatchObject({
      error: { message: "Broken." },
      usage: { costUsd: expect.closeTo(harness.gpuBillUsd(), 7) },
    });
  });

  test.each([
    ["status event", "after", ["recordStop", "executionEnded"]],
    ["status event", "before", ["executionEnded", "recordStop"]],
    ["sweep", "after", ["recordStop", "sweep"]],
  ])("by the %s of an abort, %s the stop is recorded", async (_by, _when, order) => {
    const harness = gpuHarness();
    const { records } = harness.ports;
    const abort = new AbortController();
    const { ref } = await harness.run({
      signal: abort.signal,
      invokeState: beforeHandler("Prune", () => abort.abort()),
    });
    expect(harness.ec2.running()).toHaveLength(1);
    for (const action of order) await harness[action](ref);

    const costUsd = expect.closeTo(harness.gpuBillUsd(), 7);
    expect(harness.ec2.running()).toEqual([]);
    expect(await harness.resultOf(ref)).toMatchObject({ status: "stopped", usage: { costUsd, unconfirmedUsd: 0 } });
    expect(await findRun(records, ref.runId)).toMatchObject({ costUsd });
    await harness.sweep();
    expect(await readRentals(records)).toEqual([]);
  });

  test.each([
    ["result", runState, { status: "completed", verdict: "better" }],
    ["cause", beforeHandler("Diagnose", fail("Broken.")), { status: "failed", error: { message: "Broken." } }],
  ])("later when the release fails, and the run keeps its %s", async (_what, invokeState, ending) => {
    const harness = gpuHarness();
    const { terminate } = harness.ec2;
    harness.ec2.terminate = () => Promise.reject(new Error("EC2 is down."));
    const { ref, result } = await harness.run({ invokeState });
    expect(result).toMatchObject({ ...ending, usage: { unconfirmedUsd: expect.closeTo(4 * G6_USD_PER_HOUR, 5) } });

    harness.ec2.terminate = terminate;
    harness.clock.now += 10 * MINUTE;
    expect(await harness.sweep()).toEqual(["i-0"]);
    expect(await harness.resultOf(ref)).toMatchObject({
      ...ending,
      usage: { costUsd: expect.closeTo(harness.gpuBillUsd(), 7) },
    });
  });

  test("in a stopped run's notice, whether or not the instance has ended by then", async () => {
    const harness = gpuHarness();
    const ref = await harness.started();
    await harness.runHandler("AcquireHost", ref);
    harness.clock.now += 10 * MINUTE;
    await harness.recordStop(ref);
    const notice = async () =>
      endingNoticeOf(harness.ports, await findRun(harness.ports.records, ref.runId), ref.attempt);

    const costUsd = expect.closeTo(G6_USD_PER_HOUR / 6, 7);
    expect(await notice()).toMatchObject({ costUsd, unconfirmedUsd: expect.closeTo(5 - G6_USD_PER_HOUR / 6, 5) });
    await harness.executionEnded(ref);
    expect(await notice()).toMatchObject({ costUsd, unconfirmedUsd: 0 });
  });

  test("to the month at its cost, not its reservation, when the month is settled first", async () => {
    const harness = gpuHarness();
    const { records } = harness.ports;
    const ref = await harness.started();
    await leaseFromMonth(records, { ...ref, capUsd: 5, monthlyUsd: 100 }, harness.clock.now);
    await harness.runHandler("AcquireHost", ref);
    harness.clock.now += 10 * MINUTE;
    await harness.recordStop(ref);
    await settleMonth(records, ref, harness.clock.now);
    await resettleMonth(records, harness.clock.now);
    await harness.executionEnded(ref);
    await resettleMonth(records, harness.clock.now);
    expect((await readMonth(records, harness.clock.now)).spentUsd).toBeCloseTo(G6_USD_PER_HOUR / 6, 7);
  });
});
