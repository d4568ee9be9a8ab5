import { describe, expect, test } from "vitest";
import { noticeOf } from "../../src/aws/ending-notice.ts";
import { leaseFromMonth, readMonth, resettleMonth, settleMonth } from "../../src/budget/month.ts";
import { readRentals } from "../../src/gpu/rentals.ts";
import { ModelError } from "../../src/models/model.ts";
import { findRun } from "../../src/run/status.ts";
import { runStep } from "../../src/states/index.ts";
import { queueOf, textOf } from "../support/scripted-task.ts";
import { G6_USD_PER_HOUR, GEMMA, gpuWorld, MINUTE } from "./harness.ts";

const HAIKU = "anthropic/claude-haiku-5-5";
const SONNET = "anthropic/claude-sonnet-5-6";

const atStep = (step, act) => async (event, ports) => {
  if (event.step === step) await act(event);
  return runStep(event, ports);
};
const fail = (message) => () => Promise.reject(new ModelError(message));

describe("a run with a GPU", () => {
  test.each([
    ["Ollama alone", {}],
    ["Claude reflecting", { reflection: SONNET }],
    ["a Claude student", { student: HAIKU }],
  ])("with %s launches one instance, ends it, and pays for its time", async (_name, settings) => {
    const world = gpuWorld({ settings });
    const { result } = await world.run();
    expect(result).toMatchObject({ status: "completed", verdict: "better", usage: { unconfirmedUsd: 0 } });
    expect(world.ec2.made).toMatchObject([{ type: "g6.xlarge", models: ["gemma3:12b"], endedAt: world.clock.now }]);
    expect(result.usage.gpuUsd).toBeCloseTo(world.gpuBillUsd(), 7);
    expect(result.usage.costUsd).toBeCloseTo(world.gpuBillUsd() + world.billedUsd(), 7);
  });

  test("launches and charges once when every host step runs twice at once", async () => {
    const world = gpuWorld();
    world.ec2.refuse = ({ subnet }) => subnet === "a" && { code: "InsufficientInstanceCapacity", message: "" };
    const twice = async (event, ports) =>
      /Host/.test(event.step)
        ? (await Promise.all([runStep(event, ports), runStep(event, ports)]))[0]
        : runStep(event, ports);
    const { result } = await world.run({ invokeStep: twice });
    expect(world.ec2.made).toHaveLength(1);
    expect(result).toMatchObject({ status: "completed", usage: { gpuUsd: expect.closeTo(world.gpuBillUsd(), 7) } });
  });

  test("stays under 2,500 history events after the longest queue, wake and boot", async () => {
    const world = gpuWorld({ settings: { optimizer: "espo-paper" }, host: { maxGpus: 0 } });
    const turn = world.clock.now + 23.5 * 60 * MINUTE;
    world.ollama.pullMs = 27.5 * MINUTE;
    const free = () => {
      if (world.clock.now < turn || world.ports.host.maxGpus > 0) return;
      world.ports.host.maxGpus = 1;
      world.ollama.asleepUntil = world.clock.now + 14 * MINUTE;
    };
    const { result } = await world.run({ invokeStep: atStep("AcquireHost", free) });
    expect(result.status).toBe("completed");
    // A Task leaves 5 events, and a Choice or a Wait 2. Counting 7 for all the rest covers the Maps' own.
    const events = world.states.map((name) => ({ AcquireHost: 5, HostPending: 2, WaitForHost: 2 })[name] ?? 7);
    expect(events.reduce((sum, count) => sum + count)).toBeLessThan(2500);
  });
});

describe("no instance is launched", () => {
  test("for Claude alone", async () => {
    const world = gpuWorld({ settings: { student: HAIKU, reflection: SONNET } });
    expect((await world.run()).result).toMatchObject({ status: "completed", usage: { gpuUsd: 0 } });
    expect(world.states).not.toContain("AcquireHost");
  });

  test("with the user's own host, whose gateway is woken first", async () => {
    const world = gpuWorld({ host: { kind: "own" } });
    world.ollama.asleepUntil = world.clock.now + 3 * MINUTE;
    expect((await world.run()).result).toMatchObject({ status: "completed", usage: { costUsd: 0 } });
    expect(world.states).toContain("WaitForHost");
    expect(world.ec2.asked).toEqual([]);
  });

  test("when Claude's key is bad", async () => {
    const world = gpuWorld({ settings: { reflection: SONNET } });
    world.ports.models.preflight = fail("Bad key.");
    expect((await world.run()).result.error.message).toBe("Bad key.");
    expect(world.ec2.asked).toEqual([]);
  });

  test.each([
    [{ host: { kind: "none" } }, /maxGpus is 0.*ollamaHost/],
    [{ settings: { student: "ollama/llama3.3" } }, /Use a tag with the size/],
    [{ settings: { maxCostUsd: 0.1 } }, /too little to start one.*Raise maxCostUsd/],
    [{ host: { maxGpus: 0 } }, /24 hours.*higher maxGpus/],
  ])("and the cause is given, for %j", async (options, message) => {
    const world = gpuWorld(options);
    const { result } = await world.run();
    expect(result).toMatchObject({ status: "failed", usage: { costUsd: 0, unconfirmedUsd: 0 } });
    expect(result.error.message).toMatch(message);
    expect(world.ec2.asked).toEqual([]);
  });
});

describe("the GPU's time", () => {
  test.each([
    ["maxCostUsd", { settings: { maxCostUsd: 0.5 } }, 0.5],
    ["maxCostUsd", { settings: { maxCostUsd: 1, reflection: SONNET } }, 1],
    ["maxGpuHours", { host: { maxGpuHours: 0.5 } }, G6_USD_PER_HOUR / 2],
  ])("runs low under %s, and the run stops searching and still ends tested", async (limit, options, mostUsd) => {
    const world = gpuWorld({ ...options, callMs: 8000 });
    const { result } = await world.run();
    expect(result).toMatchObject({ status: "budget_exhausted", verdict: "better" });
    expect(result.rows.test).toBeGreaterThanOrEqual(30);
    expect(result.notes.join(" ")).toContain(`minutes that ${limit} allowed`);
    // Even if nothing but the timer had stopped the instance.
    const [{ at, deadline }] = world.ec2.made;
    expect((G6_USD_PER_HOUR * (deadline - at)) / (60 * MINUTE) + world.billedUsd()).toBeLessThan(mostUsd);
  });

  test("is kept for the test when only the judge is on the GPU", async () => {
    const metric = { name: "judge", rubric: "Names the right queue.", model: GEMMA };
    const settings = { student: HAIKU, reflection: SONNET, metric };
    const world = gpuWorld({ settings, host: { maxGpuHours: 0.5 }, callMs: 4000 });
    const { respond } = world.script;
    world.script.respond = (request) => {
      if (!request.schema?.properties.grade) return respond(request);
      const [, topic, reply] = / about (\w+).*<reply-\w+>\n(\w+)/s.exec(textOf(request));
      // The judge's call takes the same time as any other, and needs the instance.
      respond({ ...request, schema: undefined });
      return JSON.stringify({ reason: "The queue matters.", grade: reply === queueOf(topic) ? "full" : "none" });
    };
    const { result } = await world.run();
    expect(result).toMatchObject({ status: "budget_exhausted", verdict: "better" });
    expect(result.rows.test).toBeGreaterThanOrEqual(30);
  });

  test("runs out during a large test, which is judged on the rows that were finished", async () => {
    const world = gpuWorld({ settings: { maxCostUsd: 0.5, test: 300 }, callMs: 5000 });
    const { result } = await world.run();
    expect(result.status).toBe("budget_exhausted");
    expect(result.rows.test).toBeGreaterThan(30);
    expect(result.rows.test).toBeLessThan(300);
    expect(result.usage.costUsd).toBeLessThan(0.5);
  });

  test("of an earlier attempt shortens the next one's timer", async () => {
    const world = gpuWorld({ settings: { maxCostUsd: 1 } });
    const lost = await world.started();
    await world.step("AcquireHost", lost);
    world.clock.now += 30 * MINUTE;
    const { result } = await world.run();
    const [first, second] = world.ec2.made;
    expect(first.endedAt).toBe(second.at);
    expect((G6_USD_PER_HOUR * (second.deadline - first.at)) / (60 * MINUTE)).toBeLessThan(1);
    expect(result.usage.gpuUsd).toBeCloseTo(world.gpuBillUsd(), 7);
  });
});

describe("the instance is ended and charged", () => {
  test("after a failure, which keeps its cause", async () => {
    const world = gpuWorld();
    const { result, failure } = await world.run({ invokeStep: atStep("Diagnose", fail("Broken.")) });
    expect(failure.message).toContain("Broken.");
    expect(world.ec2.running()).toEqual([]);
    expect(result).toMatchObject({
      error: { message: "Broken." },
      usage: { costUsd: expect.closeTo(world.gpuBillUsd(), 7) },
    });
  });

  test.each([
    ["status event", "after", ["recordStop", "executionEnded"]],
    ["status event", "before", ["executionEnded", "recordStop"]],
    ["sweep", "after", ["recordStop", "sweep"]],
  ])("by the %s of an abort, %s the stop is recorded", async (_by, _when, order) => {
    const world = gpuWorld();
    const { records } = world.ports;
    const abort = new AbortController();
    const { ref } = await world.run({ signal: abort.signal, invokeStep: atStep("Prune", () => abort.abort()) });
    expect(world.ec2.running()).toHaveLength(1);
    for (const action of order) await world[action](ref);

    const costUsd = expect.closeTo(world.gpuBillUsd(), 7);
    expect(world.ec2.running()).toEqual([]);
    expect(await world.resultOf(ref)).toMatchObject({ status: "stopped", usage: { costUsd, unconfirmedUsd: 0 } });
    expect(await findRun(records, ref.runId)).toMatchObject({ costUsd });
    await world.sweep();
    expect(await readRentals(records)).toEqual([]);
  });

  test.each([
    ["result", runStep, { status: "completed", verdict: "better" }],
    ["cause", atStep("Diagnose", fail("Broken.")), { status: "failed", error: { message: "Broken." } }],
  ])("later when the release fails, and the run keeps its %s", async (_what, invokeStep, ending) => {
    const world = gpuWorld();
    const { terminate } = world.ec2;
    world.ec2.terminate = () => Promise.reject(new Error("EC2 is down."));
    const { ref, result } = await world.run({ invokeStep });
    expect(result).toMatchObject({ ...ending, usage: { unconfirmedUsd: expect.closeTo(4 * G6_USD_PER_HOUR, 5) } });

    world.ec2.terminate = terminate;
    world.clock.now += 10 * MINUTE;
    expect(await world.sweep()).toEqual(["i-0"]);
    expect(await world.resultOf(ref)).toMatchObject({
      ...ending,
      usage: { costUsd: expect.closeTo(world.gpuBillUsd(), 7) },
    });
  });

  test("in a stopped run's notice, whether or not the instance has ended by then", async () => {
    const world = gpuWorld();
    const ref = await world.started();
    await world.step("AcquireHost", ref);
    world.clock.now += 10 * MINUTE;
    await world.recordStop(ref);
    const notice = async () => noticeOf(world.ports, await findRun(world.ports.records, ref.runId), ref.attempt);

    const costUsd = expect.closeTo(G6_USD_PER_HOUR / 6, 7);
    expect(await notice()).toMatchObject({ costUsd, unconfirmedUsd: expect.closeTo(5 - G6_USD_PER_HOUR / 6, 5) });
    await world.executionEnded(ref);
    expect(await notice()).toMatchObject({ costUsd, unconfirmedUsd: 0 });
  });

  test("to the month at its cost, not its reservation, when the month is settled first", async () => {
    const world = gpuWorld();
    const { records } = world.ports;
    const ref = await world.started();
    await leaseFromMonth(records, { ...ref, capUsd: 5, monthlyUsd: 100 }, world.clock.now);
    await world.step("AcquireHost", ref);
    world.clock.now += 10 * MINUTE;
    await world.recordStop(ref);
    await settleMonth(records, ref, world.clock.now);
    await resettleMonth(records, world.clock.now);
    await world.executionEnded(ref);
    await resettleMonth(records, world.clock.now);
    expect((await readMonth(records, world.clock.now)).spentUsd).toBeCloseTo(G6_USD_PER_HOUR / 6, 7);
  });
});
