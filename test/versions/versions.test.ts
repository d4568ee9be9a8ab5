import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { promotionSentence, verdictSentence } from "../../src/report/verdict-sentence.ts";
import { runState } from "../../src/states/index.ts";
import { openLaptopStores } from "../../src/store/laptop.ts";
import { promoteVersion, readHistory, rollBack } from "../../src/versions/user-actions.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import {
  isProposal,
  ruleFor,
  STARTING_PROMPT,
  scriptedModels,
  TOPICS,
  taskFiles,
  textOf,
  ticketsCsv,
  writeFiles,
} from "../support/scripted-task.ts";

const AT = "2027-01-01T00:00:00.000Z";
const promptKnowing = (topics) => [STARTING_PROMPT, ...TOPICS.slice(2, topics).map(ruleFor)].join("\n");
const proposing = (prompt) => (request) => (isProposal(request) ? JSON.stringify({ prompt }) : scriptedModels(request));
const SMALL = { train: 8, validation: 8, optimizer: { strategies: ["ablation"], rounds: 0 } };

/** Every prompt gets the first two topics right, so these validation rows add nothing to a verdict. */
const TEST_ROWS_DECIDE = { validation: 2 };

async function harness(settings = {}, files = {}) {
  const made = await laptopHarness({
    settings: { ...SMALL, ...settings },
    files,
    respond: proposing(promptKnowing(5)),
  });
  const stores = openLaptopStores(made.home);
  onTestFinished(stores.close);
  return {
    ...made,
    stores,
    current: () => JSON.parse(readFileSync(join(made.home, "prompts/routing/current.json"), "utf8")),
    history: () => readHistory(stores.records, "routing"),
    propose(prompt) {
      made.script.respond = proposing(prompt);
    },
  };
}

describe("with manual promotion", () => {
  test("the first prompt is current, the winner waits for a person, and the next run starts from their choice", async () => {
    const task = await harness();
    const first = await task.run();
    expect(first.promotion).toEqual({ outcome: "proposed", version: 2, current: 1, held: null });
    expect(promotionSentence(first)).toContain("espo prompt promote routing 2");
    expect(task.current()).toEqual({
      formatVersion: 1,
      version: 1,
      runId: first.runId,
      steps: [{ name: "main", role: "system", prompt: STARTING_PROMPT, input: "{{text}}" }],
      vars: {},
      student: "anthropic/claude-haiku-5-5",
      studentOptions: { maxTokens: 4096, contextTokens: 200_000 },
    });
    expect((await task.history()).versions.map(({ origin, scores }) => [origin, scores[0].testScore])).toEqual([
      ["first", 0.25],
      ["run", 0.625],
    ]);

    expect(await promoteVersion(task.stores, "routing", 2, { at: AT })).toEqual({ from: 1, to: 2 });
    expect(task.current().steps[0].prompt).toBe(promptKnowing(5));
    const calls = task.server.requests.length;
    expect(await task.run()).toEqual(first);
    expect(task.server.requests).toHaveLength(calls);

    task.propose(promptKnowing(8));
    const second = await task.run({ overrides: { seed: 1 } });
    expect(second).toMatchObject({
      baseline: { prompt: promptKnowing(5), testScore: 0.625 },
      promotion: { version: 3 },
    });
    expect(second.candidates[0].prompt).toBe(promptKnowing(5));
  });

  test("an edit is a proposed version and the starting point, is tested against the current version, and is not served", async () => {
    const task = await harness();
    await task.run();
    writeFiles(task.folder, { "prompt.md": promptKnowing(8) });
    const edited = await task.run();
    expect(edited).toMatchObject({
      verdict: "better",
      baseline: { id: "current", prompt: STARTING_PROMPT, testScore: 0.25 },
      winner: { id: "c0", prompt: promptKnowing(8) },
      promotion: { outcome: "proposed", version: 3, current: 1 },
    });
    expect((await task.history()).versions[2].origin).toBe("edit");
    expect(task.current().version).toBe(1);
    expect((await task.run({ overrides: { seed: 1 } })).candidates[0].prompt).toBe(promptKnowing(8));
  });

  test("an edit that is worse leaves the current version as the prompt to use", async () => {
    const task = await harness({}, { "prompt.md": promptKnowing(8) });
    await task.run();
    writeFiles(task.folder, { "prompt.md": STARTING_PROMPT });
    const edited = await task.run();
    expect(edited).toMatchObject({ verdict: "worse", prompt: promptKnowing(8), promotion: { outcome: "none" } });
    expect(verdictSentence(edited)).toContain("Keep the current version.");
  });

  test("a run that was resumed after a promotion says that its test did not include the new current version", async () => {
    const task = await harness();
    await task.run();
    task.script.respond = () => ({ status: 401 });
    expect((await task.run({ overrides: { seed: 1 } })).status).toBe("failed");
    await promoteVersion(task.stores, "routing", 2, { at: AT });
    task.propose(promptKnowing(4));
    const resumed = await task.run({ overrides: { seed: 1 } });
    expect(resumed.promotion).toMatchObject({ outcome: "proposed", version: 3, current: 2 });
    expect(promotionSentence(resumed)).toContain("The current version changed while the run was going.");
  });

  test("a model that does not exist never becomes part of the first version", async () => {
    const task = await harness();
    expect((await task.run({ overrides: { student: "ollama/missing" } })).status).toBe("failed");
    await task.run();
    expect(task.current()).toMatchObject({ version: 1, student: "anthropic/claude-haiku-5-5" });
  });
});

describe("with automatic promotion", () => {
  const AUTO = { promote: "auto" };

  test("a better prompt is promoted once, and is not promoted again after a rollback", async () => {
    const task = await harness(AUTO);
    const twice = (event, ports) =>
      Promise.all([runState(event, ports), runState(event, ports)]).then(([output]) => output);
    expect((await task.run({ invokeState: twice })).promotion).toMatchObject({
      outcome: "promoted",
      version: 2,
      current: 2,
    });
    expect(await rollBack(task.stores, "routing", AT)).toEqual({ from: 2, to: 1 });

    const again = await task.run({ overrides: { seed: 1 } });
    expect(again).toMatchObject({
      verdict: "better",
      promotion: { outcome: "proposed", held: "This prompt was rolled back before." },
    });
    expect(task.current().version).toBe(1);
    expect((await task.history()).changes.map((change) => change.action)).toEqual([
      "first",
      "auto-promote",
      "rollback",
    ]);
    await expect(rollBack(task.stores, "routing", AT)).rejects.toThrow("No version was current before version 1");
  });

  test.each([
    [
      "a rollback, even when it is proposed again with other spacing",
      (stores) => rollBack(stores, "routing", AT),
      "\n\n",
    ],
    ["a promotion of the version before it", (stores) => promoteVersion(stores, "routing", 1, { at: AT }), "\n"],
  ])("a prompt is not promoted again after %s", async (_name, goBack, lineBreak) => {
    const task = await harness(AUTO);
    await task.run();
    await goBack(task.stores);
    task.propose(promptKnowing(5).replaceAll("\n", lineBreak));
    const { promotion } = await task.run({ overrides: { seed: 1 } });
    expect(promotion).toMatchObject({ current: 1, held: "This prompt was rolled back before." });
  });

  test("a shorter prompt is only proposed", async () => {
    const task = await harness({ ...AUTO, test: 160 });
    task.propose("Route shop tickets. Reply red, green or blue.");
    expect(await task.run()).toMatchObject({ verdict: "shorter", promotion: { outcome: "proposed", current: 1 } });
  });

  test.each([
    ["critical ticket about coats,blue", "promoted", []],
    ["critical ticket about hats,green", "proposed", ["critical.csv:2"]],
  ])("with the mustPass row %s, the winner is %s", async (row, outcome, failed) => {
    const task = await harness({ ...AUTO, mustPass: "critical.csv" }, { "critical.csv": `text,answer\n${row}\n` });
    expect(await task.run()).toMatchObject({
      verdict: "better",
      mustPass: { rows: 1, failed },
      promotion: { outcome },
    });
    expect(task.reflectionRequests().map(textOf).join()).not.toContain("critical");
    if (outcome === "promoted") return;
    await expect(promoteVersion(task.stores, "routing", 2, { at: AT })).rejects.toThrow("critical.csv:2");
    expect(await promoteVersion(task.stores, "routing", 2, { at: AT, force: true })).toEqual({ from: 1, to: 2 });
  });

  test("a slow run does not overwrite a choice made meanwhile, even one that was rolled back", async () => {
    const task = await harness();
    await task.run();
    writeFiles(task.folder, taskFiles({ ...SMALL, ...AUTO, seed: 1 }));
    task.propose(promptKnowing(8));
    const slow = await task.run({
      async invokeState(event, ports) {
        if (event.handler === "Finish") {
          await promoteVersion(task.stores, "routing", 2, { at: AT });
          await rollBack(task.stores, "routing", AT);
        }
        return runState(event, ports);
      },
    });
    expect(slow).toMatchObject({ verdict: "better", promotion: { outcome: "proposed", current: 1 } });
    expect(slow.promotion.held).toContain("changed while the run was going");
  });

  test("a version with a new student is not promoted, because the test compared only prompts", async () => {
    const task = await harness();
    await task.run();
    writeFiles(task.folder, taskFiles({ ...SMALL, ...AUTO, student: "ollama/llama3.2:3b" }));
    expect(await task.run()).toMatchObject({ verdict: "better", promotion: { outcome: "proposed", current: 1 } });
    expect(task.current().student).toBe("anthropic/claude-haiku-5-5");
  });
});

test("each new comparison is a stricter look, until the test rows have doubled", async () => {
  const task = await harness();
  const lookAt = async (prompt, seed) => {
    task.propose(prompt);
    const { look, alpha } = (await task.run({ overrides: { seed } })).comparison;
    return [look, alpha];
  };
  expect(await lookAt(promptKnowing(5), 0)).toEqual([1, 0.025]);
  expect(await lookAt(promptKnowing(6), 1)).toEqual([2, 0.05 / 6]);
  expect(await lookAt(promptKnowing(5), 2)).toEqual([1, 0.025]);
  writeFiles(task.folder, { "test.csv": ticketsCsv("test", 79) });
  expect(await lookAt(promptKnowing(5), 3)).toEqual([3, 0.05 / 12]);
  writeFiles(task.folder, { "test.csv": ticketsCsv("test", 80) });
  expect(await lookAt(promptKnowing(5), 4)).toEqual([1, 0.025]);
});

test("a repeated comparison is a new look when the student answers it differently, so luck gets no second chance", async () => {
  const task = await harness({ ...TEST_ROWS_DECIDE, promote: "auto" });
  const winner = promptKnowing(5);
  // Rows 2, 3, 4, 10, 11 and 12 are the first six that the winner can fix: p is 1/32 with five, and 1/64 with six.
  const fixingUpTo = async (lastRow, seed) => {
    task.script.respond = (request) =>
      request.system === winner && Number(/^test ticket (\d+)/.exec(textOf(request))?.[1]) > lastRow
        ? scriptedModels({ ...request, system: STARTING_PROMPT })
        : proposing(winner)(request);
    const { verdict, comparison } = await task.run({ overrides: { seed } });
    return [verdict, comparison.fixed, comparison.look];
  };
  expect(await fixingUpTo(11, 0)).toEqual(["inconclusive", 5, 1]);
  expect(await fixingUpTo(12, 1)).toEqual(["inconclusive", 6, 2]);
  expect(await fixingUpTo(11, 2)).toEqual(["inconclusive", 5, 1]);
  expect(task.current().version).toBe(1);
});

test("an inconclusive verdict says how many more rows would settle it", async () => {
  const result = await (await harness({ ...TEST_ROWS_DECIDE, test: 8 })).run();
  expect(result.verdict).toBe("inconclusive");
  expect(verdictSentence(result)).toMatch(/About \d+ more test rows would settle it/);
});
