import { once } from "es-toolkit";
import { describe, expect, test } from "vitest";
import { readLedger, usageOf } from "../../src/budget/ledger.ts";
import { totalAmount } from "../../src/budget/usage.ts";
import { secondsToWait } from "../../src/states/batch.ts";
import { runPartition } from "../../src/store/keys.ts";
import { withoutUsage } from "../support/laptop-run.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { claudeProtocol } from "../support/model-server/claude.ts";
import { queueOf, STARTING_PROMPT, scriptedModels, textOf } from "../support/scripted-task.ts";
import { twoStepHarness } from "../support/two-step-task.ts";
import { batchHarness, HOUR_MS, SMALL } from "./harness.ts";

/** The parts of a result that must be the same with batches, even when batches fail. */
function findings(result) {
  const { runId: _, promotion: __, notes: ___, ...rest } = withoutUsage(result);
  return rest;
}
const unbatched = ({ settings = {}, ...rest } = {}) =>
  memoryHarness({ settings: { ...SMALL, ...settings }, ...rest }).run();
const errored = (status) => ({ type: "errored", error: claudeProtocol.error(status, "scripted").body });
const sizes = ({ api }) => api.batches.map(({ requests }) => requests.length);

/** The cells of each row in the report's serving table: length, cost, and two latencies if they were measured. */
async function servingTable({ ports }, { runId }) {
  const page = await ports.files.read(`results/routing/${runId}/report.html`);
  const [, body] = /<section id="serving">.*?<tbody>(.*?)<\/tbody>/s.exec(page);
  return body.match(/<tr>.*?<\/tr>/gs).map((row) => [...row.matchAll(/<td>(.*?)<\/td>/g)].map(([, cell]) => cell));
}

const plainResult = once(unbatched);

/** The sizes of the batches that an uninterrupted run sends. */
const plainSizes = once(async () => {
  const harness = await batchHarness();
  await harness.run();
  return sizes(harness);
});

async function expectSameAsUnbatched(harness, result) {
  const plain = await plainResult();
  expect(findings(result)).toEqual(findings(plain));
  expect(harness.studentRequests()).toHaveLength(plain.usage.studentCalls);
  expect(result.usage).toMatchObject({ studentCalls: plain.usage.studentCalls, unconfirmedUsd: 0 });
}

/** Ends the attempt once its first batch has been submitted. */
const afterSubmitting = (harness, end) => async (event, ports) => {
  if (harness.api.batches.length > 0 && event.handler === "Batch") end();
  return harness.invokeState(event, ports);
};
const die = () => {
  throw new Error("Killed.");
};

test("batches give the same result at half the student's cost, and a finished task makes no call", async () => {
  const settings = { test: 24 };
  const [plain, harness] = [
    await batchHarness({ settings: { ...settings, batch: false } }),
    await batchHarness({ settings }),
  ];
  const [expected, result] = [await plain.run(), await harness.run()];

  expect(expected).toMatchObject({ status: "completed", verdict: "better" });
  expect(findings(result)).toEqual(findings(expected));
  expect(result.notes).toEqual(expected.notes);
  expect([sizes(plain), harness.directCalls()]).toEqual([[], 0]);
  expect(harness.studentUsd()).toBeCloseTo(plain.studentUsd(), 10);
  expect(expected.usage.costUsd - plain.reflectionUsd()).toBeCloseTo(plain.studentUsd(), 7);
  expect(result.usage.costUsd - harness.reflectionUsd()).toBeCloseTo(plain.studentUsd() / 2, 7);
  expect({ ...result.usage, costUsd: 0 }).toEqual({ ...expected.usage, costUsd: 0 });

  const [length, cost, ...latencies] = await servingTable(plain, expected);
  expect(cost[0]).toMatch(/^\$\d/);
  expect(latencies).toHaveLength(2);
  expect(await servingTable(harness, result)).toEqual([length, cost]);

  const sent = sizes(harness);
  expect(await harness.run()).toEqual(result);
  expect([sizes(harness), harness.directCalls()]).toEqual([sent, 0]);
});

test("a program sends a batch for each step", async () => {
  const harness = await batchHarness(twoStepHarness());
  expect(findings(await harness.run())).toEqual(findings(await unbatched(twoStepHarness())));
  const stepsIn = ({ requests }) => [...new Set(requests.map(({ params }) => params.system.split(" ")[0]))];
  expect(harness.api.batches.slice(0, 2).map(stepsIn)).toEqual([["Name"], ["Route"]]);
  expect(harness.directCalls()).toBe(0);
});

test("each rung of a race has its own limit on batches", async () => {
  const harness = await batchHarness({ settings: { train: 80, optimizer: { rounds: 0, strategies: 1 } } });
  const { runId } = await harness.run();
  const batches = await harness.ports.records.query(runPartition(runId), "batch#");
  const rungs = batches.map(({ value }) => value.wave).filter((evaluation) => evaluation.includes("#candidates#"));
  expect(rungs.length).toBeGreaterThan(1);
  expect(rungs).toEqual([...new Set(rungs)]);
});

test("a judge is called directly at the normal price, and the result is the same", async () => {
  const isJudge = (request) => request.schema?.properties.grade !== undefined;
  function respond(request) {
    if (!isJudge(request)) return scriptedModels(request);
    const [, topic, reply] = / about (\w+).*<reply-\w+>\n(\w+)/s.exec(textOf(request));
    return JSON.stringify({ reason: "The queue matters.", grade: reply === queueOf(topic) ? "full" : "none" });
  }
  const metric = { name: "judge", rubric: "Names the right queue." };
  // This concurrency gives one worker. Two workers could each pay for the same grade.
  const settings = { metric, concurrency: 8 };
  const plain = await batchHarness({ settings: { ...settings, batch: false }, respond });
  const harness = await batchHarness({ settings, respond });
  const [expected, result] = [await plain.run(), await harness.run()];

  expect(expected.usage.judgeCalls).toBeGreaterThan(0);
  expect(findings(result)).toEqual(findings(expected));
  expect({ ...result.usage, costUsd: 0 }).toEqual({ ...expected.usage, costUsd: 0 });
  expect(harness.api.direct).toHaveLength(result.usage.judgeCalls + result.usage.reflectionCalls);
  expect(expected.usage.costUsd - result.usage.costUsd).toBeCloseTo(plain.studentUsd() / 2, 7);
});

test("failed items are sent again, and those that no batch answers are called directly", async () => {
  const harness = await batchHarness();
  harness.api.script.resultOf = ({ system, messages: [{ content }] }, { id }) => {
    const row = system === STARTING_PROMPT ? Number(/^train ticket (\d)/.exec(content)?.[1]) : -1;
    return (id === "msgbatch_0" ? [errored(529), errored(400), { type: "expired" }, errored(500)] : [errored(529)])[
      row
    ];
  };
  const result = await harness.run();
  await expectSameAsUnbatched(harness, result);
  expect(sizes(harness).slice(0, 3)).toEqual([8, 3, 1]);
  expect(harness.directCalls()).toBe(2);
  expect(result.notes.join()).toContain("Made 2 student calls outside batches");
});

test("an outage and a download that breaks off cost nothing twice", async () => {
  const harness = await batchHarness();
  const seen = new Set();
  harness.api.script.intercept = async (route, serve) => {
    if (seen.has(route) || !seen.add(route)) return serve();
    if (route !== "results") return claudeProtocol.error(529, "Overloaded");
    const { body } = await serve();
    return { status: 200, body: body.split("\n").slice(0, 3).join("\n") };
  };
  await expectSameAsUnbatched(harness, await harness.run());
  expect([...seen]).toEqual(["submit", "list", "retrieve", "results"]);
  expect(harness.directCalls()).toBe(0);
});

test("a rejected submission fails the run, and leaves no money reserved", async () => {
  const harness = await batchHarness();
  harness.api.script.intercept = () => claudeProtocol.error(402, "No credit");
  expect(await harness.run()).toMatchObject({
    status: "failed",
    error: { message: expect.stringContaining("spend limit") },
    usage: { costUsd: 0, unconfirmedUsd: 0 },
  });
});

describe("a resumed run", () => {
  test("picks up its batch, whose worst case stayed reserved", async () => {
    const harness = await batchHarness();
    const failed = await harness.run(afterSubmitting(harness, die));
    expect(failed).toMatchObject({ status: "failed", usage: { unconfirmedCalls: 8 } });
    harness.clock.now += 30 * HOUR_MS;
    await expectSameAsUnbatched(harness, await harness.run());
    expect(sizes(harness)).toEqual(await plainSizes());
  });

  test("finds a batch whose id was lost, and ignores someone else's batch of the same size", async () => {
    const harness = await batchHarness();
    const { api } = harness;
    const stop = new AbortController();
    api.script.takesMs = HOUR_MS;
    api.script.resultOf = ({ model }) => (model ? undefined : { type: "expired" });
    api.script.intercept = async (route, serve) => {
      if (route !== "submit" || stop.signal.aborted) return serve();
      await serve();
      api.add(
        api.batches[0].requests.map((_, index) => ({ custom_id: `theirs-${index}`, params: {} })),
        {},
      );
      stop.abort();
      return "reset";
    };
    expect(await harness.run(harness.invokeState, stop.signal)).toMatchObject({
      status: "stopped",
      usage: { unconfirmedCalls: 8 },
    });
    await expectSameAsUnbatched(harness, await harness.run());
    expect(api.batches.filter(({ cancelled }) => cancelled)).toEqual([]);
    expect(api.batches).toHaveLength((await plainSizes()).length + 1);
  });

  test("sends only the requests that its cancelled batch had not answered", async () => {
    const harness = await batchHarness();
    const stop = new AbortController();
    harness.api.script.takesMs = HOUR_MS;
    const stopped = await harness.run(
      afterSubmitting(harness, () => stop.abort()),
      stop.signal,
    );
    expect(harness.api.batches).toMatchObject([{ cancelled: true }]);
    expect(stopped).toMatchObject({ status: "stopped", usage: { studentCalls: 4, unconfirmedUsd: 0 } });
    expect(stopped.usage.costUsd).toBeCloseTo(harness.studentUsd() / 2, 7);

    await expectSameAsUnbatched(harness, await harness.run());
    expect(sizes(harness).slice(0, 2)).toEqual([8, 4]);
  });
});

test("an evaluation is split so that the cap holds even if every reply is as long as it can be", async () => {
  const maxCostUsd = 0.6;
  const student = { model: "anthropic/claude-sonnet-4-6", maxTokens: 4000 };
  const reflection = { model: "anthropic/claude-haiku-5-5" };
  const settings = { student, reflection, maxCostUsd, train: 24 };
  const harness = await batchHarness({ settings });
  let maxCommittedUsd = 0;
  const result = await harness.run(async (event, ports) => {
    const committedUsd = totalAmount(usageOf(await readLedger(ports.records, event.state.runId))).usd;
    maxCommittedUsd = Math.max(maxCommittedUsd, committedUsd);
    return harness.invokeState(event, ports);
  });
  expect(findings(result)).toEqual(findings(await unbatched({ settings })));
  const maxReplyUsd = (4000 * 15) / 2e6;
  expect(sizes(harness)[0]).toBeLessThan(24);
  expect(Math.max(...sizes(harness)) * maxReplyUsd).toBeLessThan(maxCommittedUsd);
  expect(maxCommittedUsd).toBeLessThanOrEqual(maxCostUsd);
  expect(harness.directCalls()).toBe(0);
});

test("a run that reaches its cap in a batch still tests its winner", async () => {
  const harness = await batchHarness({ settings: { maxCalls: 52 } });
  const result = await harness.run();
  expect(result).toMatchObject({ status: "budget_exhausted", rows: { test: 8 } });
  expect(result.usage.studentCalls).toBe(harness.studentRequests().length);
  expect(result.usage.studentCalls + result.usage.reflectionCalls).toBeLessThanOrEqual(52);
  expect(harness.directCalls()).toBe(0);
});

test.each([0.01, 1, 24])(
  "waiting a week for batches that take %s h each uses under half of the history's 25,000 events",
  (hours) => {
    // A Wait and a Choice are two events each, and a Task is five.
    let [events, sentAt] = [0, 0];
    for (let now = 0; now < 7 * 24 * HOUR_MS; now += 1000 * secondsToWait(now - sentAt, now)) {
      events += 9;
      if (now - sentAt >= hours * HOUR_MS) sentAt = now;
    }
    expect(events).toBeLessThan(12_500);
  },
);
