import { describe, expect, test } from "vitest";
import { requestKey } from "../../src/models/request-key.ts";
import { isSecondTry } from "../reflection/second-try.ts";
import { withoutUsage } from "../support/laptop-run.ts";
import { memoryHarness } from "../support/memory-run.ts";
import {
  asksFor,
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

/** Forgets the earlier requests and runs again. A different cap gives a new run that makes the same requests. */
async function runAgain(harness, overrides) {
  harness.requests.length = 0;
  return harness.run({ overrides });
}

describe("a later run", () => {
  test("reuses every reply for seven days from the call, except those that the verdict counts", async () => {
    const harness = memoryHarness();
    const first = await harness.run();
    const calls = harness.requests.length;
    const isCounted = (request) => isTest(request) || textOf(request).startsWith("validation");
    const counted = harness.requests.filter(isCounted).length;

    harness.clock.now += 6 * DAY_MS;
    const second = await runAgain(harness, { maxCostUsd: 6 });
    expect([harness.requests.length, harness.requests.every(isCounted)]).toEqual([counted, true]);
    expect(second.usage).toMatchObject({ studentCalls: counted, reflectionCalls: 0 });
    expect(withoutUsage(second)).toEqual({ ...withoutUsage(first), freshStore: undefined, runId: second.runId });

    harness.clock.now += 2 * DAY_MS;
    await runAgain(harness, { maxCostUsd: 7 });
    expect(harness.requests).toHaveLength(calls);
  });

  test("makes a new call for a mustPass row, though the search reused a reply to the same request", async () => {
    const row = "validation ticket 0 about apples";
    const harness = memoryHarness({
      settings: { mustPass: "critical.csv" },
      files: { "critical.csv": `text,answer\n${row},red\n` },
    });
    await harness.run();
    const { winner } = await runAgain(harness, { maxCostUsd: 6 });
    const asked = harness.requests.filter((request) => !isTest(request));
    expect(asked.map((request) => [request.system, textOf(request)])).toEqual([[winner.prompt, row]]);
  });

  test("reuses nothing with reuseRepliesDays: 0", async () => {
    const harness = memoryHarness({ settings: { reuseRepliesDays: 0 } });
    const { usage } = await harness.run();
    expect((await runAgain(harness, { maxCostUsd: 6 })).usage).toEqual(usage);
  });

  test("shows the reflection model the same whole replies, though it made none of those calls", async () => {
    const ramble = `${"Let me think this over. ".repeat(40)}No idea.`;
    const respond = (request) => (scriptedModels(request) === "unsure" ? ramble : scriptedModels(request));
    const harness = memoryHarness({ respond });
    await harness.run();
    const shown = textOf(harness.requests.find(isDiagnosis));
    expect(shown).toContain(ramble);

    await runAgain(harness, { reflection: "anthropic/claude-opus-5-6" });
    expect(textOf(harness.requests.find(isDiagnosis))).toBe(shown);
    expect(harness.requests.filter((request) => !isReflection(request) && !isTest(request))).toEqual([]);
  });

  test("asks again for a row that was edited and kept its id, and regrades one that was relabelled", async () => {
    const rows = (first) => `id,text,answer\n1,${first}\n2,train ticket 1 about boats,green\n`;
    const harness = memoryHarness({ files: { "train.csv": rows("train ticket 0 about apples,red") } });
    expect((await harness.run()).diagnosis.coverage.errors).toBe(0);

    writeFiles(harness.folder, { "train.csv": rows("train ticket 0 about apples,blue") });
    expect((await runAgain(harness)).diagnosis.coverage.errors).toBe(1);

    writeFiles(harness.folder, { "train.csv": rows("train ticket 0 about drums,red") });
    expect((await runAgain(harness)).diagnosis.coverage.errors).toBe(1);
    expect(textOf(harness.requests[0])).toBe("train ticket 0 about drums");
  });

  test.each(["train", "validation"])("never tests on a row that was once a %s row", async (split) => {
    const harness = memoryHarness();
    await harness.run();
    writeFiles(harness.folder, {
      [`${split}.csv`]: ticketsCsv("fresh", 16),
      "test.csv": ticketsCsv("test", 40) + ticketsCsv(split, 10).replace("text,answer\n", ""),
    });
    const result = await runAgain(harness);
    expect(result.rows.test).toBe(40);
    expect(result.notes.join()).toContain("Left out 10 test rows");
    expect(harness.studentRequests().filter((request) => textOf(request).startsWith(split))).toEqual([]);
  });
});

test("no request is sent twice, and the two proposals of one strategy are two calls", async () => {
  const harness = memoryHarness({ settings: { optimizer: { strategies: ["diagnostic-revision"], rounds: 0 } } });
  const { candidates } = await harness.run();
  expect(candidates.length).toBeGreaterThan(2);
  expect(harness.requests.filter(isProposal)).toHaveLength(candidates.length - 1);
  expect(new Set(harness.requests.map(requestKey)).size).toBe(harness.requests.length);
});

test("identical proposals are scored once, and the others are asked for again", async () => {
  const same = JSON.stringify({ prompt: "Route the ticket." });
  const harness = memoryHarness({
    settings: { optimizer: { strategies: 1, rounds: 0 } },
    respond: (request) => (isProposal(request) && !isSecondTry(request) ? same : scriptedModels(request)),
  });
  const { candidates, refused } = await harness.run();
  const repeats = candidates.length - 2;
  expect(repeats).toBeGreaterThan(0);
  expect(new Set(candidates.map((candidate) => candidate.prompt)).size).toBe(candidates.length);
  expect(refused).toMatchObject(new Array(repeats).fill({ kind: "duplicate", attempt: 1 }));
  expect(harness.requests.filter(isProposal)).toHaveLength(1 + 2 * repeats);
});

test.each([
  ["diagnosis", isDiagnosis],
  ["proposal", (request) => asksFor("ablation", request)],
])("a %s that is cut off is asked for again with twice the maxTokens", async (_name, isKind) => {
  const harness = memoryHarness({
    settings: { optimizer: { strategies: ["ablation"], rounds: 0 } },
    respond: (request) => ({
      text: scriptedModels(request),
      stop: isKind(request) && request.spec.maxTokens === 16_000 ? "cut-off" : "complete",
    }),
  });
  const { candidates, diagnosis } = await harness.run();
  expect(harness.requests.filter(isKind).map((request) => request.spec.maxTokens)).toEqual([16_000, 32_000]);
  expect(candidates.filter(({ origin }) => origin === "ablation")).toHaveLength(1);
  expect(diagnosis.patterns).toHaveLength(3);
});
