import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { countBy, uniq } from "es-toolkit";
import { afterEach, describe, expect, test, vi } from "vitest";
import { conclusionOf } from "../../cli/compare/words.ts";
import { compare, getPrompt, InputError, optimize } from "../../cli/index.ts";
import { hashOf } from "../../src/base/hash.ts";
import { OPTIMIZER_NAMES } from "../../src/optimizers/index.ts";
import { startCli } from "../support/cli-process.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import { minimalValueFor } from "../support/schema-reply.ts";
import {
  isDiagnosis,
  isProposal,
  isReflection,
  ruleFor,
  STARTING_PROMPT,
  scratchFolder,
  scriptedDiagnosis,
  scriptedModels,
  scriptedStudent,
  TOPICS,
  textOf,
} from "../support/scripted-task.ts";
import { stepOf, twoStepHarness } from "../support/two-step-task.ts";

const SMALL = { train: 8, validation: 8, test: 16, optimizer: { rounds: 0, strategies: 1 } };

async function harness(settings = {}, respond = scriptedModels) {
  const made = await laptopHarness({ settings: { ...SMALL, ...settings }, respond });
  const laptop = { home: made.home, env: made.server.env };
  return {
    ...made,
    compare: (options = {}) => compare(made.folder, { ...laptop, optimizers: ["espo"], seeds: 2, ...options }),
    optimize: (options = {}) => optimize(made.folder, { ...laptop, ...options }),
    testRequests: () => made.studentRequests().filter(isTest),
  };
}

const isTest = (request) => textOf(request).startsWith("test ticket");
const withoutTimes = (compared) => JSON.stringify({ ...compared, spent: 0 }).replace(/"medianLatencyMs":[\d.]+/g, "");

/** Aborts when the server gets the nth request of a kind. */
function abortAt(script, nth, isOfKind) {
  const controller = new AbortController();
  let seen = 0;
  script.respond = (request) => {
    if (isOfKind(request) && ++seen === nth) controller.abort();
    return scriptedModels(request);
  };
  return controller.signal;
}

afterEach(() => vi.restoreAllMocks());

describe("a comparison", () => {
  test("counts each run's usage as if it ran alone, pays for a student's request once, and tests every prompt on the same rows", async () => {
    const task = await harness();
    const compared = await task.compare({ optimizers: ["espo", "espo-paper"] });
    expect(compared).toMatchObject({ status: "completed", seeds: [0, 1], start: { testScore: 0.25 } });
    expect(compared.differences.map(({ label, against }) => `${label}/${against}`)).toEqual([
      "espo/starting prompt",
      "espo-paper/starting prompt",
      "espo-paper/espo",
    ]);

    const sent = task.studentRequests().map((request) => request.system + textOf(request));
    expect(uniq(sent)).toHaveLength(sent.length);
    expect(compared.spent.calls).toBe(task.server.requests.length);
    expect(compared.spent.costUsd).toBeCloseTo(await task.billedUsd(), 6);
    const runs = compared.optimizers.flatMap((optimizer) => optimizer.runs);
    const prompts = uniq([STARTING_PROMPT, ...runs.map((run) => run.prompt)]);
    expect(countBy(task.testRequests(), (request) => request.system)).toEqual(
      Object.fromEntries(prompts.map((prompt) => [prompt, 16])),
    );

    // The last run reused the most replies, so check its usage against the same run on an empty store.
    const { usage, winner } = await task.optimize({ home: scratchFolder(), optimizer: "espo-paper", seed: 1 });
    expect(runs.at(-1)).toMatchObject({ prompt: winner.prompt, testScore: winner.testScore });
    expect(runs.at(-1).alone).toMatchObject({
      studentCalls: usage.studentCalls,
      reflectionCalls: usage.reflectionCalls,
    });
    expect(runs.at(-1).alone.costUsd).toBeCloseTo(usage.costUsd, 6);
    const [one, other] = compared.optimizers[1].runs.map((run) => run.testScore);
    expect(compared.optimizers[1].testScore).toBeCloseTo((one + other) / 2);
    expect(compared.optimizers[1].deviation).toBeCloseTo(Math.abs(one - other) / Math.SQRT2);
  });

  test("calls a program's later step again, although an earlier comparison made the same request", async () => {
    const { folder, home, server } = await laptopHarness(twoStepHarness({ ...SMALL, test: 8 }));
    const options = { home, env: server.env, optimizers: ["espo"], seeds: 1 };
    await compare(folder, options);
    const before = server.requests.length;
    await compare(folder, { ...options, maxCostUsd: 4 });
    expect(uniq(server.requests.slice(before).map(stepOf)).sort()).toEqual(["route", "topic"]);
  });

  test("makes no version, even with promote: auto, and uses one look at the test rows for each new prompt", async () => {
    // Two seeds can make the same request, so number the proposals to give every run its own winner.
    let edition = 1000;
    const numbered = (request) => scriptedModels(request).replace(/Edition \w+/, () => `Edition ${edition++}`);
    const task = await harness({ promote: "auto", test: 40 }, numbered);
    const { optimizers, differences } = await task.compare();
    expect(differences[0].gain).toBeGreaterThan(0.1);
    await expect(getPrompt("routing", { home: task.home })).rejects.toThrow(InputError);
    expect(readdirSync(join(task.home, ".store/searches"))).toEqual([]);

    const found = uniq(optimizers[0].runs.map((run) => run.prompt));
    expect(found).toHaveLength(2);
    const later = await task.optimize({ seed: 7 });
    expect(found).not.toContain(later.winner.prompt);
    expect(later).toMatchObject({ comparison: { look: 3 }, promotion: { version: 2 } });
  });

  test("makes a later verdict allow for each run whose challengers all lost", async () => {
    let isLearning = false;
    const useless = (request) => JSON.stringify({ prompt: `${STARTING_PROMPT} Draft ${hashOf(textOf(request))}.` });
    const respond = (request) => (isProposal(request) && !isLearning ? useless(request) : scriptedModels(request));
    const task = await harness({ test: 40, reuseRepliesDays: 0 }, respond);
    await task.compare();
    isLearning = true;
    const later = await task.optimize({ seed: 7 });
    expect(later.comparison).toMatchObject({ look: 1, validation: { runsWithoutLook: 2 } });
  });

  test("resumes on its own starting prompt after a promotion, and a new one starts from the current version", async () => {
    const task = await harness({ promote: "auto", test: 40 });
    const uninterrupted = await task.compare({ home: scratchFolder() });
    await expect(task.compare({ signal: abortAt(task.script, 2, isReflection) })).rejects.toThrow("aborted");
    const promoted = await task.optimize({ seed: 7 });
    expect(promoted.promotion.outcome).toBe("promoted");
    await expect(task.compare({ signal: abortAt(task.script, 50, isTest) })).rejects.toThrow("aborted");

    const before = task.server.requests.length;
    const resumed = await task.compare();
    expect(task.server.requests.slice(before).every(isTest)).toBe(true);
    expect(task.server.requests.length - before).toBeLessThan(100);
    expect(withoutTimes(resumed)).toEqual(withoutTimes(uninterrupted));

    const after = task.server.requests.length;
    expect(await task.compare()).toEqual(resumed);
    expect(task.server.requests).toHaveLength(after);
    expect((await task.compare({ seeds: 1 })).start.prompt).toBe(promoted.prompt);
  });

  test("asks again for a half-tested row when it is resumed days later", async () => {
    const task = await harness({ concurrency: 1 });
    // Five rows go through both prompts, and the next five through the starting prompt alone.
    await expect(task.compare({ seeds: 1, signal: abortAt(task.script, 16, isTest) })).rejects.toThrow("aborted");
    const [before, now] = [task.testRequests().length, Date.now];
    vi.spyOn(Date, "now").mockImplementation(() => now() + 2 * 86_400_000);
    await task.compare({ seeds: 1 });
    expect(Object.values(countBy(task.testRequests().slice(before), textOf))).toEqual(new Array(11).fill(2));
  });

  test.each([
    [{ status: 401 }, /key/i],
    [{ status: 429, headers: { "retry-after": "86400" } }, /is not answering/],
  ])("fails on %j, and resumes without cutting a run short", async (failure, message) => {
    const { spent } = await (await harness()).compare({ seeds: 1 });
    const task = await harness({ maxCalls: spent.calls }, () => failure);
    await expect(task.compare({ seeds: 1 })).rejects.toThrow(message);
    task.script.respond = scriptedModels;
    expect((await task.compare({ seeds: 1 })).status).toBe("completed");
  });

  test("gives every run an equal share of one cap, and reports the runs that reach it", async () => {
    const task = await harness({ maxCalls: 170, concurrency: 1, optimizer: { rounds: 1 } });
    const compared = await task.compare();
    expect(task.server.requests.length).toBeLessThanOrEqual(170);
    expect(compared).toMatchObject({ status: "budget_exhausted", rows: { test: 16 }, optimizers: [{ cutShort: 2 }] });
    expect(conclusionOf(compared)).toMatch(/ The cap cut espo short\.$/);
    // 48 calls are set aside for the test. Each run gets half of the rest (61), and also counts the tests of two prompts.
    expect(compared.optimizers[0].runs.map((run) => run.alone.calls)).toEqual([61 + 32, 61 + 32]);
  });

  test("ends when several workers reach the cap at once", async () => {
    const task = await harness({ maxCalls: 80, optimizer: { rounds: 1 } });
    expect(await task.compare({ seeds: 1 })).toMatchObject({ status: "budget_exhausted", rows: { test: 16 } });
    expect(task.server.requests.length).toBeLessThanOrEqual(80);
  });

  test("tests every prompt on fewer rows to stay under the cap, when the test costs far more than expected", async () => {
    const expensive = (request) => ({
      text: scriptedModels(request),
      ...(isTest(request) && { tokens: { output: 4000 } }),
    });
    const task = await harness({ test: 200, maxCostUsd: 0.8 }, expensive);
    const { rows, start, optimizers, status, notes } = await task.compare();
    expect(await task.billedUsd()).toBeLessThanOrEqual(0.8);
    expect(status).toBe("budget_exhausted");
    expect(notes[0]).toContain(`paid for ${rows.test} of the 200 test rows`);
    for (const { rowScores } of [start, ...optimizers[0].runs]) expect(rowScores).toHaveLength(rows.test);
  });

  test.each([
    [{}, { optimizers: ["espo", "epso-paper"] }, 'Did you mean "espo-paper"?'],
    [{}, { optimizers: ["espo", " ESPO"] }, '"espo" is named twice'],
    [{}, { optimizers: [""] }, "No optimizer is named"],
    [{}, { seeds: 1.5 }, "--seeds"],
    [{}, { maxCostUsd: 0.5, seeds: 3 }, /--max-cost: .* each of 3 runs .* at least \$/],
    [{ maxCalls: 50 }, {}, "maxCalls is 50"],
    [{ test: 0 }, {}, "the task has none"],
  ])("rejects %j %j before any call", async (settings, options, message) => {
    const task = await harness(settings);
    const error = await task.compare(options).catch((error) => error);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
    expect(task.server.requests).toEqual([]);
  });

  test("runs every optimizer on the laptop", async () => {
    const respond = (request) => {
      if (!isReflection(request)) return scriptedStudent(request);
      if (isDiagnosis(request)) return scriptedDiagnosis(request);
      const expert = [STARTING_PROMPT, ...TOPICS.map(ruleFor), `Edition ${hashOf(textOf(request)).slice(0, 4)}.`];
      return JSON.stringify(minimalValueFor(request.schema, expert.join(" ")));
    };
    const task = await harness({ maxCalls: 100 * OPTIMIZER_NAMES.length, maxCostUsd: 50 }, respond);
    const { optimizers } = await task.compare({ optimizers: OPTIMIZER_NAMES, seeds: 1 });
    expect(optimizers.map(({ label }) => label)).toEqual(OPTIMIZER_NAMES);
    for (const { runs } of optimizers) expect(runs[0].alone.studentCalls).toBeGreaterThan(16);
    expect(optimizers[0].testScore).toBe(1);
  });
});

describe("espo compare", () => {
  test("prints the table, and writes a page on which a prompt stays text", async () => {
    const hostile = (request) => scriptedModels(request).replace("Edition", "<script>Edition</script>");
    const task = await harness({}, hostile);
    const out = join(scratchFolder(), "out");
    const flags = ["--optimizers", "espo", "--seeds", "2", "--out", out];
    const { code, stdout, stderr } = await startCli(task, "compare", task.folder, ...flags).ended;
    expect(code, stderr).toBe(0);
    expect(stdout).toMatch(/starting prompt +25\.0% +87 .*\n +espo +\d+\.\d% ± \d/);
    expect(stdout).toContain(`for ${task.server.requests.length} calls. The cap is $5.00.`);
    expect(JSON.parse(readFileSync(join(out, "comparison.json"), "utf8")).seeds).toEqual([0, 1]);
    const page = readFileSync(join(out, "comparison.html"), "utf8");
    expect(page).toContain("&lt;script&gt;Edition");
    expect(page).not.toMatch(/<script|NaN|undefined|https?:/);
    expect(existsSync(join(task.home, "prompts"))).toBe(false);
  });

  test("lists the optimizers in its help, and rejects --cloud", async () => {
    const task = await harness();
    const help = await startCli(task, "run", "--help").ended;
    expect(help.stdout.replace(/\s+/g, " ")).toContain(OPTIMIZER_NAMES.join(", "));
    expect(await startCli(task, "compare", task.folder, "--optimizers", "espo", "--cloud").ended).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("this machine only"),
    });
  });
});
