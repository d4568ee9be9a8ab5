import { describe, expect, test } from "vitest";
import { requestKey } from "../../src/models/request-key.ts";
import { withoutUsage } from "../support/laptop-run.ts";
import { memoryWorld } from "../support/memory-run.ts";
import {
  isDiagnosis,
  isProposal,
  isReflection,
  scriptedModels,
  textOf,
  ticketsCsv,
  writeFiles,
} from "../support/scripted-task.ts";

const DAY_MS = 86_400_000;
const isTest = (request) => textOf(request).startsWith("test");

/** Another cap makes another run that asks the same questions. */
async function runAgain(world, overrides) {
  world.requests.length = 0;
  return world.run({ overrides });
}

describe("a later run", () => {
  test("reuses every reply but those of the test, for seven days from the call", async () => {
    const world = memoryWorld();
    const first = await world.run();
    const calls = world.requests.length;

    world.clock.now += 6 * DAY_MS;
    const second = await runAgain(world, { maxCostUsd: 6 });
    expect([world.requests.length, world.requests.every(isTest)]).toEqual([80, true]);
    expect(second.usage).toMatchObject({ studentCalls: 80, reflectionCalls: 0 });
    expect(withoutUsage(second)).toEqual({ ...withoutUsage(first), runId: second.runId });

    world.clock.now += 2 * DAY_MS;
    await runAgain(world, { maxCostUsd: 7 });
    expect(world.requests).toHaveLength(calls);
  });

  test("asks afresh for a mustPass row, though the search reused a reply to the same request", async () => {
    const row = "validation ticket 0 about apples";
    const world = memoryWorld({
      settings: { mustPass: "critical.csv" },
      files: { "critical.csv": `text,answer\n${row},red\n` },
    });
    await world.run();
    const { winner } = await runAgain(world, { maxCostUsd: 6 });
    const asked = world.requests.filter((request) => !isTest(request));
    expect(asked.map((request) => [request.system, textOf(request)])).toEqual([[winner.prompt, row]]);
  });

  test("reuses nothing with reuseRepliesDays: 0", async () => {
    const world = memoryWorld({ settings: { reuseRepliesDays: 0 } });
    const { usage } = await world.run();
    expect((await runAgain(world, { maxCostUsd: 6 })).usage).toEqual(usage);
  });

  test("shows reflection the same whole replies, though it made none of those calls", async () => {
    const ramble = `${"Let me think this over. ".repeat(40)}No idea.`;
    const respond = (request) => (scriptedModels(request) === "unsure" ? ramble : scriptedModels(request));
    const world = memoryWorld({ respond });
    await world.run();
    const shown = textOf(world.requests.find(isDiagnosis));
    expect(shown).toContain(ramble);

    await runAgain(world, { reflection: "anthropic/claude-opus-5-6" });
    expect(textOf(world.requests.find(isDiagnosis))).toBe(shown);
    expect(world.requests.filter((request) => !isReflection(request) && !isTest(request))).toEqual([]);
  });

  test("asks again for a row that was edited and kept its id, and regrades one that was relabelled", async () => {
    const rows = (first) => `id,text,answer\n1,${first}\n2,train ticket 1 about boats,green\n`;
    const world = memoryWorld({ files: { "train.csv": rows("train ticket 0 about apples,red") } });
    expect((await world.run()).diagnosis.coverage.errors).toBe(0);

    writeFiles(world.folder, { "train.csv": rows("train ticket 0 about apples,blue") });
    expect((await runAgain(world)).diagnosis.coverage.errors).toBe(1);

    writeFiles(world.folder, { "train.csv": rows("train ticket 0 about drums,red") });
    expect((await runAgain(world)).diagnosis.coverage.errors).toBe(1);
    expect(textOf(world.requests[0])).toBe("train ticket 0 about drums");
  });

  test.each(["train", "validation"])("never tests on a row that was once a %s row", async (split) => {
    const world = memoryWorld();
    await world.run();
    writeFiles(world.folder, {
      [`${split}.csv`]: ticketsCsv("fresh", 16),
      "test.csv": ticketsCsv("test", 40) + ticketsCsv(split, 10).replace("text,answer\n", ""),
    });
    const result = await runAgain(world);
    expect(result.rows.test).toBe(40);
    expect(result.notes.join()).toContain("Left out 10 test rows");
    expect(world.studentRequests().filter((request) => textOf(request).startsWith(split))).toEqual([]);
  });
});

test("no request is sent twice, and the two proposals of one strategy are two calls", async () => {
  const world = memoryWorld({ settings: { optimizer: { strategies: ["diagnostic-revision"], rounds: 0 } } });
  await world.run();
  expect(world.requests.filter(isProposal)).toHaveLength(2);
  expect(new Set(world.requests.map(requestKey)).size).toBe(world.requests.length);
});

test("proposals that arrive alike are scored once, and the others are asked for again", async () => {
  const same = JSON.stringify({ prompt: "Route the ticket." });
  const world = memoryWorld({
    settings: { optimizer: { strategies: 1, rounds: 0 } },
    respond: (request) =>
      isProposal(request) && !textOf(request).includes("was refused") ? same : scriptedModels(request),
  });
  const { candidates, refused } = await world.run();
  expect(new Set(candidates.map((candidate) => candidate.prompt)).size).toBe(3);
  expect(refused).toMatchObject([{ kind: "duplicate", attempt: 1 }]);
  expect(world.requests.filter(isProposal)).toHaveLength(3);
});

test.each([
  ["diagnosis", isDiagnosis],
  ["proposal", isProposal],
])("a %s that is cut off is asked for again with twice the room", async (_name, isKind) => {
  const world = memoryWorld({
    settings: { optimizer: { strategies: ["ablation"], rounds: 0 } },
    respond: (request) => ({
      text: scriptedModels(request),
      stop: isKind(request) && request.spec.maxTokens === 16_000 ? "cut-off" : "complete",
    }),
  });
  const { candidates, diagnosis } = await world.run();
  expect(world.requests.filter(isKind).map((request) => request.spec.maxTokens)).toEqual([16_000, 32_000]);
  expect([candidates.length, diagnosis.patterns.length]).toEqual([2, 3]);
});
