import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runState } from "../../src/states/index.ts";
import { laptopHarness, withoutUsage } from "../support/laptop-run.ts";
import {
  isDiagnosis,
  isProposal,
  isReflection,
  STARTING_PROMPT,
  scriptedModels,
  textOf,
} from "../support/scripted-task.ts";

const OLLAMA = "ollama/llama3.2:3b";

describe("a whole run", () => {
  test.each([
    ["Claude", {}],
    ["Ollama", { student: OLLAMA, reflection: OLLAMA }],
    ["an Ollama student and Claude", { student: OLLAMA }],
    ["a Claude student and Ollama", { reflection: OLLAMA }],
  ])("finds a better prompt with %s, and counts what the server served", async (_name, settings) => {
    const harness = await laptopHarness({ settings });
    const result = await harness.run();

    expect(result).toMatchObject({ status: "completed", verdict: "better", baseline: { testScore: 0.25 } });
    expect(result.winner.testScore).toBeGreaterThan(0.7);
    expect(result.prompt).toBe(result.winner.prompt);
    expect(result.usage.studentCalls).toBe(harness.studentRequests().length);
    expect(result.usage.reflectionCalls).toBe(harness.reflectionRequests().length);
    expect(result.usage.costUsd).toBeCloseTo(await harness.billedUsd(), 7);
    const written = (name) => readFileSync(join(harness.home, "results/routing", result.runId, name), "utf8");
    expect([written("prompt.md"), written("winner.md")]).toEqual([result.prompt, result.winner.prompt]);
    expect(JSON.parse(written("result.json"))).toEqual(result);
  });

  test("espo-paper on 70 and 30 rows needs at most 650 student calls, none twice, and 4 rounds of reflection", async () => {
    const harness = await laptopHarness({ settings: { optimizer: "espo-paper", train: 70, validation: 30 } });
    let rounds = 0;
    let waiting = [];
    let proposers = 0;
    // Answers the waiting reflection calls once every running Propose handler has sent one. That counts as one round.
    const flush = () => {
      if (waiting.length === 0 || waiting.length < proposers) return;
      rounds++;
      for (const answer of waiting) answer();
      waiting = [];
    };
    harness.script.respond = async (request) => {
      if (isReflection(request)) {
        await new Promise((answer) => {
          waiting.push(answer);
          flush();
        });
      }
      return scriptedModels(request);
    };
    const result = await harness.run({
      async invokeState(event, ports) {
        const isPropose = event.handler === "Propose";
        if (isPropose) proposers++;
        const output = await runState(event, ports);
        if (isPropose) proposers--;
        flush();
        return output;
      },
    });

    // The calls after the test are the report's.
    const isTest = (request) => textOf(request).startsWith("test");
    const search = harness.studentRequests().slice(0, harness.studentRequests().findIndex(isTest));
    expect(search).toHaveLength(3 * 70 + 13 * 30);
    expect(new Set(harness.studentRequests().map(({ body }) => JSON.stringify(body))).size).toBe(
      result.usage.studentCalls,
    );
    expect(harness.studentRequests().filter(isTest)).toHaveLength(80);
    expect([rounds, harness.reflectionRequests().length]).toEqual([4, 13]);
    expect(result.candidates.map((candidate) => candidate.round)).toEqual([0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 2, 2, 2]);
    const finalists = result.candidates.filter((candidate) => candidate.wins !== null);
    expect(finalists).toHaveLength(10);
    expect(finalists[0].id).toBe("c0");
    expect(finalists.reduce((sum, candidate) => sum + candidate.wins, 0)).toBe(20);
  });

  test("the paper's K, B, N and m, and the number of rounds, are settings", async () => {
    const optimizer = { strategies: 2, resamples: 7, population: 3, errors: 5, rounds: 1 };
    const harness = await laptopHarness({ settings: { optimizer } });
    const { candidates, diagnosis, notes } = await harness.run();

    const origins = candidates.map((candidate) => candidate.origin);
    expect(origins).toContain("diagnostic-revision");
    for (const unused of ["ablation", "factual-injection"]) expect(origins).not.toContain(unused);
    expect(Math.max(...candidates.map((candidate) => candidate.round))).toBe(1);
    const wins = candidates.flatMap((candidate) => candidate.wins ?? []);
    expect([wins.length, wins.reduce((a, b) => a + b)]).toEqual([3, 7]);
    expect(diagnosis.patterns.flatMap((pattern) => pattern.rows)).toHaveLength(5);
    expect(notes).toContain("5 of 18 training errors were diagnosed.");
  });

  test("the reflection model sees only training rows, and only two prompts are scored on the test rows", async () => {
    const harness = await laptopHarness();
    const result = await harness.run();
    const shown = harness.reflectionRequests().map(textOf).join();
    expect(shown).toContain("train ticket");
    expect(shown).not.toMatch(/(validation|test) ticket/);
    const tested = harness.studentRequests().filter((request) => textOf(request).startsWith("test"));
    expect(new Set(tested.map((request) => request.system))).toEqual(new Set([STARTING_PROMPT, result.winner.prompt]));
  });

  test("the exported prompt, sent through a bare client, makes the request that was scored", async () => {
    const harness = await laptopHarness();
    const { prompt } = await harness.run();
    const bare = {
      model: "claude-haiku-5-5",
      max_tokens: 4096,
      system: prompt,
      messages: [{ role: "user", content: "test ticket 3 about drums" }],
    };
    expect(harness.studentRequests().map((request) => request.body)).toContainEqual(bare);
  });

  test.each([1, 3, 20])("never has more than %i calls in flight, with the same result", async (concurrency) => {
    const slow = async (request) => {
      await new Promise((resolve) => setTimeout(resolve, 2));
      return scriptedModels(request);
    };
    const harness = await laptopHarness({ settings: { concurrency }, respond: slow });
    const result = await harness.run();
    expect(harness.server.maxInFlight).toBeLessThanOrEqual(concurrency);
    expect(result).toEqual(await (await laptopHarness()).run());
  });

  test("three samples of a row are three calls, and its score is their mean", async () => {
    const harness = await laptopHarness({ settings: { student: OLLAMA, optimizer: { samples: 3, rounds: 0 } } });
    harness.script.respond = (request) => (request.body.options?.seed === 1 ? "unsure" : scriptedModels(request));
    const result = await harness.run();
    const requests = harness.studentRequests().filter((request) => textOf(request) === "train ticket 0 about apples");
    const starting = requests.filter((request) => request.system === STARTING_PROMPT);
    expect(starting.map((request) => request.body.options.seed)).toEqual([0, 1, 2]);
    expect(result.baseline.testScore).toBeCloseTo((0.25 * 2) / 3);
  });

  test("every handler may run twice, one after the other or at once", async () => {
    const clean = await (await laptopHarness()).run();
    const again = await laptopHarness();
    const twice = (event, ports) => runState(event, ports).then(() => runState(event, ports));
    expect(await again.run({ invokeState: twice })).toEqual(clean);

    const concurrent = await laptopHarness();
    const both = async (event, ports) => (await Promise.all([runState(event, ports), runState(event, ports)]))[0];
    const result = await concurrent.run({ invokeState: both });
    expect(withoutUsage(result)).toEqual(withoutUsage(clean));
    expect(result.usage.costUsd).toBeCloseTo(await concurrent.billedUsd(), 7);
  });
});

describe("the verdict", () => {
  test("is untested with no test rows, and the winner is the prompt to use", async () => {
    const result = await (await laptopHarness({ settings: { test: 0 } })).run();
    expect(result).toMatchObject({
      status: "completed",
      verdict: "untested",
      prompt: result.winner.prompt,
      comparison: null,
    });
  });

  test("keeps the starting prompt when there are too few rows to tell", async () => {
    const result = await (await laptopHarness({ settings: { validation: 2, test: 4 } })).run();
    expect(result).toMatchObject({ verdict: "inconclusive", prompt: STARTING_PROMPT });
  });

  test("is worse when the winner fails on the test rows, whose cut-off and refused answers are counted separately", async () => {
    const respond = (request) => {
      if (isReflection(request) || !textOf(request).startsWith("test") || request.system === STARTING_PROMPT)
        return scriptedModels(request);
      return { text: "red", stop: textOf(request).includes("apples") ? "refused" : "cut-off" };
    };
    const result = await (await laptopHarness({ respond })).run();
    expect(result).toMatchObject({ verdict: "worse", prompt: STARTING_PROMPT });
    expect(result.winner).toMatchObject({ testScore: 0, unanswered: { refused: 5, cutOff: 35, noAnswer: 0 } });
  });

  test("is unchanged, with the reason, when every proposal is rejected", async () => {
    const respond = (request) => (isProposal(request) ? JSON.stringify({ prompt: " " }) : scriptedModels(request));
    const harness = await laptopHarness({ respond });
    const result = await harness.run();
    expect(result).toMatchObject({ status: "completed", verdict: "unchanged", prompt: STARTING_PROMPT });
    const proposals = harness.server.requests.filter(isProposal).length;
    expect(result.notes.join()).toContain(`Every proposal was rejected (empty: ${proposals})`);
  });
});

describe("with few training errors", () => {
  const wrongOn = (errors) => (request) => {
    if (isReflection(request)) return scriptedModels(request);
    const [, split, number] = /(\w+) ticket (\d+)/.exec(textOf(request));
    const gold = ["red", "green", "blue"][(Number(number) % 8) % 3];
    return split === "train" && Number(number) < errors ? "unsure" : gold;
  };

  test("none: nothing is diagnosed, only consolidation and ablation run, and the shorter prompt wins", async () => {
    const harness = await laptopHarness({ respond: wrongOn(0) });
    const result = await harness.run();
    expect(harness.server.requests.filter(isDiagnosis)).toEqual([]);
    expect(result.diagnosis.patterns).toEqual([]);
    expect(result.candidates.map((candidate) => candidate.origin)).toEqual([
      "starting-prompt",
      "consolidation",
      "ablation",
    ]);
    expect(result.winner.id).toBe("c1");
    expect(result.notes.join()).toContain("made no error");
  });

  test.each([1, 2])("%i: there are no more patterns than errors, and the run says why", async (errors) => {
    const harness = await laptopHarness({ respond: wrongOn(errors) });
    const result = await harness.run();
    expect(harness.server.requests.filter(isDiagnosis)).toHaveLength(1);
    expect(result.diagnosis.patterns.flatMap((pattern) => pattern.rows).sort()).toEqual(
      ["train.csv:2", "train.csv:3"].slice(0, errors),
    );
    expect(result.notes.join()).toContain(`only ${errors} training error`);
  });
});

test("a proposal that is too long for the student loses, and the run goes on", async () => {
  const wordy = `${STARTING_PROMPT} ${"Think it over. ".repeat(400)}`;
  const respond = (request) => (isProposal(request) ? JSON.stringify({ prompt: wordy }) : scriptedModels(request));
  const student = { model: OLLAMA, contextTokens: 1024, maxTokens: 16 };
  const result = await (
    await laptopHarness({ settings: { student, maxLength: 9000, optimizer: { rounds: 0 } }, respond })
  ).run();
  expect(result).toMatchObject({ status: "completed", verdict: "unchanged" });
  expect(result.candidates.map((candidate) => candidate.validationScore)).toEqual([0.25, 0]);
});
