import { describe, expect, test } from "vitest";
import { intakeWorld } from "../support/intake-harness.ts";
import { taskFiles } from "../support/scripted-task.ts";

const judgedBy = (model) => ({ name: "judge", rubric: "Names the right queue.", model });
const priced = (model, input, output, rest = {}) => ({ model, price: { input, output, ...rest } });

describe("a task that asks for more than the stack allows", () => {
  test.each([
    [{ maxCostUsd: 30 }, {}, { maxCostUsd: 25 }, "from $30.00 to $25.00, which is the stack's maxRunCostUsd"],
    [{}, { maxMonthlyCostUsd: 3 }, { maxCostUsd: 3 }, "the stack's maxMonthlyCostUsd"],
    [{ concurrency: 500 }, {}, { concurrency: 64 }, "from 500 to 64, which is the stack's maxConcurrency"],
    [{ student: "ollama/gemma3:12b" }, { maxLambdas: 7 }, { concurrency: 3 }, "half of the stack's maxLambdas"],
    [{ reflection: "ollama/gemma3:12b" }, {}, { concurrency: 4 }, "half of the stack's maxLambdas"],
    [{ metric: judgedBy("ollama/gemma3:12b") }, {}, { concurrency: 4 }, "half of the stack's maxLambdas"],
  ])("is lowered, with a note: %j", async (settings, limits, expected, note) => {
    const world = intakeWorld({ limits });
    await world.submit(taskFiles(settings));
    const { task, notes } = await world.snapshotOf(world.runs[0]);
    expect(task).toMatchObject(expected);
    expect(notes).toEqual([expect.stringContaining(note)]);
  });

  test("is told so when the stack's limit is too little for it", async () => {
    const { cause } = await intakeWorld({ limits: { maxRunCostUsd: 0.001 } }).submit();
    expect(cause).toMatch(/too little for one useful pass.*the stack's maxRunCostUsd/s);
  });
});

describe("a task's own price", () => {
  const HAIKU = "anthropic/claude-haiku-5-5";
  const SONNET = "anthropic/claude-sonnet-5-6";
  const EU_SONNET = "bedrock/eu.anthropic.claude-sonnet-5-6";
  const UNLISTED = "anthropic/claude-haiku-9";
  const lateSurcharge = { longPrompt: { aboveTokens: 150_000, factor: 5 } };

  test.each([
    [{ student: priced(SONNET, 0.001, 10) }, '"input" is 0.001, below 2, its listed price'],
    [{ reflection: priced(SONNET, 2, 9) }, '"output" is 9, below 10'],
    [{ metric: judgedBy(priced(SONNET, 2, 10, { cacheRead: 0.01 })) }, '"cacheRead" is 0.01, below 0.1'],
    [{ student: priced(`${SONNET}-20261221`, 2, 10, { cacheWrite: 2 }) }, '"cacheWrite" is 2, below 2.5'],
    [{ student: priced(HAIKU, 0.1, 0.5, lateSurcharge) }, '"input" is 0.1 above 100000 prompt tokens, below 0.5'],
    [{ student: priced(EU_SONNET, 2, 10) }, '"input" is 2, below 2.2'],
    [{ student: priced("bedrock/anthropic.claude-sonnet-5-6", 1, 10) }, '"input" is 1, below 2,'],
    [{ student: priced(UNLISTED, 3, 20) }, '"input" is 3, below 4, the dearest listed price'],
  ])("is refused when it would get past the stack's limits: %j", async (settings, cause) => {
    const world = intakeWorld();
    await world.sync(taskFiles(settings));
    expect(await world.errorsOf()).toMatch(/^espo\.yaml:\d+: In the price of /);
    expect(await world.errorsOf()).toContain(cause);
    expect(world.runs).toEqual([]);
  });

  test.each([priced(HAIKU, 0.1, 0.5), priced(EU_SONNET, 2.2, 11), priced(UNLISTED, 4, 20), priced("openai/own", 0, 0)])(
    "is taken for %j",
    async (student) => {
      const world = intakeWorld();
      expect(await world.submit(taskFiles({ student }))).toMatchObject({ status: "SUCCEEDED" });
      expect((await world.snapshotOf(world.runs[0])).task.student.price).toMatchObject(student.price);
    },
  );
});

describe("the month's limit", () => {
  test("makes a run wait for what others hold, and refuses one that can no longer fit", async () => {
    const world = intakeWorld({ limits: { maxMonthlyCostUsd: 8 } });
    await Promise.all(["a", "b"].map((name) => world.sync(taskFiles({ name }), `tasks/${name}/`)));
    expect(world.runs).toHaveLength(1);
    await world.complete(world.runs[0], 2);
    await world.pass();
    await world.complete(world.runs[1], 2);

    await world.sync();
    expect(await world.errorsOf()).toContain("The run may cost $5.00, and $4.00 is left of this month's $8.00.");
    expect(world.runs).toHaveLength(2);

    await world.pass(31 * 86_400);
    world.send({ folder: "tasks/routing/" });
    await world.pass();
    expect([world.runs.length, await world.errorsOf()]).toEqual([3, undefined]);
  });

  test("holds only the rest of a resumed run's cap", async () => {
    const world = intakeWorld({ limits: { maxMonthlyCostUsd: 5 } });
    await world.submit();
    await world.spend(world.runs[0], 4);
    await world.end(world.runs[0], "ABORTED");
    await world.submit();
    expect(world.runs).toHaveLength(2);
  });
});

describe("an execution started by hand", () => {
  async function byHand(world, attempt = "by-hand") {
    await world.ports.runs.start("by-hand", { runId: world.runs[0].input.runId, attempt });
    const { status, cause } = await world.execute(world.runs.at(-1));
    expect([status, world.requests]).toEqual(["FAILED", []]);
    return cause;
  }
  async function stopped() {
    const world = intakeWorld();
    await world.submit();
    await world.end(world.runs[0], "ABORTED");
    return world;
  }

  test.each([
    [{ maxRunCostUsd: 1 }, "maxCostUsd is 5, and the stack allows 1"],
    [{ maxConcurrency: 2 }, "concurrency is 16, and the stack allows 2"],
  ])("cannot pass %j", async (limits, message) => {
    const world = await stopped();
    Object.assign(world.ports.limits, limits);
    expect(await byHand(world)).toContain(message);
    expect(await world.ports.records.query("open")).toEqual([]);
  });

  test("cannot pass the month's limit", async () => {
    const world = await stopped();
    world.ports.limits.maxMonthlyCostUsd = 8;
    await world.submit(taskFiles({ name: "other" }));
    expect(await byHand(world)).toContain("held by other runs");
  });

  test("cannot use an attempt that has ended", async () => {
    const world = await stopped();
    expect(await byHand(world, world.runs[0].name)).toContain("has ended");
  });

  test("does not disturb the task's active run", async () => {
    const world = intakeWorld();
    await world.submit();
    expect(await byHand(world)).toContain("already has an active run");
    await world.end(world.runs[1], "FAILED");
    expect(await world.recordOf(world.runs[0])).toMatchObject({ status: "running", attempt: world.runs[0].name });
    expect(world.notices.topic).toEqual([]);
  });
});
