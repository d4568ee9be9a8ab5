import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { forecast } from "../../src/forecast/forecast.ts";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { minimumCapOf } from "../../src/optimizers/index.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import {
  isDiagnosis,
  queueOf,
  STARTING_PROMPT,
  scriptedModels,
  scriptedStudent,
  textOf,
  ticketsCsv,
} from "../support/scripted-task.ts";

const SMALL = { train: 8, validation: 8, test: 16, optimizer: { name: "espo", rounds: 0 } };
const JUDGE = { name: "judge", rubric: "Names the right queue." };
const LABELS_HEADING = "The expected answers in the training rows are:";

const isJudge = (request) => request.schema?.properties.grade !== undefined;

function withJudge(request) {
  if (!isJudge(request)) return scriptedModels(request);
  const [, topic, reply] = / about (\w+).*<reply-\w+>\n(\w+)/s.exec(textOf(request));
  return JSON.stringify({
    reason: `The queue for ${topic} matters.`,
    grade: reply === queueOf(topic) ? "full" : "none",
  });
}

const planOf = async (harness) => (await planRun(undefined, await loadTask(harness.folder))).snapshot;

describe("a judge", () => {
  test("optimizes a task with no answers, never sees a prompt, and is counted and paid for", async () => {
    const unlabelled = (split) => [`${split}.csv`, ticketsCsv(split, SMALL[split]).replace(/,\w+$/gm, "")];
    const harness = await laptopHarness({
      settings: { ...SMALL, metric: JUDGE, role: "user" },
      files: {
        ...Object.fromEntries(["train", "validation", "test"].map(unlabelled)),
        "prompt.md": `{{text}} ${STARTING_PROMPT}`,
      },
      respond: withJudge,
    });
    const { snapshot, rows } = await planRun(undefined, await loadTask(harness.folder));
    const expected = forecast(snapshot, rows.train);
    const result = await harness.run();

    const judged = harness.server.requests.filter(isJudge);
    expect(result).toMatchObject({
      status: "completed",
      baseline: { testScore: 0.25 },
      usage: { judgeCalls: judged.length },
    });
    expect(result.winner.testScore).toBeGreaterThan(0.25);
    expect(result.usage.costUsd).toBeCloseTo(await harness.billedUsd(), 7);
    expect(judged.length).toBeLessThanOrEqual(expected.judgeCalls.high);
    expect(JSON.stringify(judged)).not.toMatch(/You route tickets|Edition|Send \w+ to/);
    const diagnosis = textOf(harness.server.requests.find(isDiagnosis));
    expect(diagnosis).toContain("<feedback>The queue for coats matters.</feedback>");
    expect(diagnosis).toContain(JUDGE.rubric);
    expect(diagnosis).not.toContain(LABELS_HEADING);
  });

  test("that gives no grade is asked again, fails the run at its row, and gets a new try on a resume", async () => {
    const getsNoGrade = (request) => isJudge(request) && textOf(request).includes("train ticket 3 ");
    const harness = await laptopHarness({
      settings: { ...SMALL, metric: { ...JUDGE, model: "ollama/judge" } },
      respond: (request) => (getsNoGrade(request) ? '{"reason":"x","grade":7}' : withJudge(request)),
    });
    const { status, error } = await harness.run();
    expect([status, error.message]).toEqual(["failed", expect.stringMatching(/^train\.csv:5: .* no grade in 3 tries/)]);

    harness.script.respond = withJudge;
    expect(await harness.run()).toMatchObject({ status: "completed", baseline: { testScore: 0.25 } });
    const tries = harness.server.requests
      .filter(getsNoGrade)
      .map(({ body }) => [body.options.seed, body.options.temperature]);
    expect(tries.slice(0, 4)).toEqual([
      [0, 0],
      [1, 0.5],
      [2, 0.5],
      [3, 0.5],
    ]);
  });

  test("is checked before anything is spent", async () => {
    const harness = await laptopHarness({ settings: { ...SMALL, metric: { ...JUDGE, model: "ollama/missing" } } });
    expect(await harness.run()).toMatchObject({ status: "failed", error: { name: "UnusableModel" } });
    expect(harness.server.requests).toEqual([]);
  });

  test("raises the minimum cap, and a run at that cap is still tested", async () => {
    const minimumWith = async (metric) =>
      minimumCapOf(await planOf(await laptopHarness({ settings: { ...SMALL, metric } })));
    const [plain, judged] = [await minimumWith("exact"), await minimumWith(JUDGE)];
    expect([plain.calls, judged.calls]).toEqual([60, 120]);
    expect(judged.usd).toBeGreaterThan(plain.usd + 0.1);

    const harness = await laptopHarness({
      settings: { ...SMALL, metric: JUDGE, maxCalls: judged.calls },
      respond: withJudge,
    });
    expect(await harness.run()).toMatchObject({ rows: { test: 16 } });
    expect(harness.server.requests.length).toBeLessThanOrEqual(judged.calls);
  });
});

describe("a metric module", () => {
  const moduleHarness = (fault, options = {}) =>
    laptopHarness({
      settings: { ...SMALL, metric: { module: "score.mjs", ...options } },
      files: {
        broken: "",
        "score.mjs": `import { existsSync } from "node:fs";
          export default async function ({ answer, expected, values }) {
            if (values.text.includes("train ticket 3 ") && existsSync(new URL("broken", import.meta.url))) { ${fault} }
            return { score: answer === expected, feedback: "Wanted " + expected };
          }`,
      },
    });

  test("fails the run at its row, and a resume finishes it with the module's feedback", async () => {
    const harness = await moduleHarness("throw new Error('No database')");
    expect((await harness.run()).error.message).toMatch(/^train\.csv:5: .* 3 tries: it threw Error: No database/);
    rmSync(join(harness.folder, "broken"));
    expect(await harness.run()).toMatchObject({ status: "completed", baseline: { testScore: 0.25 } });
    expect(textOf(harness.server.requests.find(isDiagnosis))).toContain("<feedback>Wanted blue</feedback>");
  });

  test.each([
    ["return NaN", "its score was NaN", {}],
    ["for (;;);", "it did not finish in 0.5 s", { timeoutSeconds: 0.5 }],
    ["process.exit(0)", "it ended its thread", {}],
  ])("that does `%s` gives no score", async (fault, cause, options) => {
    const { error } = await (await moduleHarness(fault, options)).run();
    expect(error.message).toMatch(new RegExp(`^train\\.csv:5: .*${cause}`));
  });

  test("that does not load fails before any call, as does a Lambda metric on a laptop", async () => {
    const harness = await laptopHarness({
      settings: { metric: { module: "s.mjs" } },
      files: { "s.mjs": "export const a = 1" },
    });
    expect((await harness.run()).error.message).toContain("s.mjs cannot be loaded: it exports no function");
    expect(harness.server.requests).toEqual([]);
    await expect((await laptopHarness({ settings: { metric: { function: "tone" } } })).run()).rejects.toThrow(
      "--cloud",
    );
  });
});

test("a run reports macro-F1, and the labels and a feedback column reach the diagnosis", async () => {
  const train = ticketsCsv("train", 8)
    .replace(/(?<=\w)$/gm, ",")
    .replace("answer,", "answer,Feedback")
    .replace("coats,blue,", "coats,blue,Coats are seasonal.");
  const harness = await laptopHarness({ settings: { ...SMALL, metric: "macro-f1" }, files: { "train.csv": train } });
  const result = await harness.run();
  // Red and green are each found in one row of three, and blue never.
  const macroF1 = expect.closeTo((0.5 + 0.5 + 0) / 3);
  expect(result).toMatchObject({
    baseline: { validationScore: macroF1, testScore: macroF1 },
    comparison: { baselineScore: macroF1, winnerScore: result.winner.testScore, method: "permutation-test" },
  });
  const diagnosis = textOf(harness.server.requests.find(isDiagnosis));
  expect(diagnosis).toContain("<note>Coats are seasonal.</note>");
  expect(diagnosis).toContain(LABELS_HEADING);
});

test.each([false, true])("with constrainReply: %s, current.json repeats the scored request", async (constrainReply) => {
  const schema = { type: "object", properties: { queue: { enum: ["red", "green", "blue"] } }, required: ["queue"] };
  const isStudent = (request) => request.model === "student";
  const harness = await laptopHarness({
    settings: {
      ...SMALL,
      student: "ollama/student",
      replySchema: "reply.json",
      constrainReply,
      extract: { json: "queue" },
    },
    files: { "reply.json": JSON.stringify(schema) },
    respond: (request) =>
      isStudent(request) ? JSON.stringify({ queue: scriptedStudent(request) }) : scriptedModels(request),
  });
  expect(await harness.run()).toMatchObject({ baseline: { testScore: 0.25 } });
  const current = JSON.parse(readFileSync(join(harness.home, "prompts/routing/current.json"), "utf8"));
  const { system, body } = harness.server.requests.find(isStudent);
  expect([current.steps[0].prompt, current.replySchema]).toEqual([system, body.format]);
  expect(body.format).toEqual(constrainReply ? schema : undefined);
  expect(textOf(harness.server.requests.find(isDiagnosis))).toContain('field "queue" must be one of');
});
