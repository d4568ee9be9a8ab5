import { expect, test } from "vitest";
import { NO_DEMOS_NOTE, WINNER_HOLDS_ROWS_NOTE } from "../../../src/demos/rounds.ts";
import { STARTING_PROMPT_HOLDS_ROWS_NOTE } from "../../../src/demos/text.ts";
import { demosIn, learningStudent, oneStepModels } from "../../demos/harness.ts";
import { memoryHarness } from "../../support/memory-run.ts";
import { STARTING_PROMPT, taskFiles, textOf, ticketsCsv, writeFiles } from "../../support/scripted-task.ts";

const harnessOf = (settings = {}, respond = oneStepModels, files = {}) =>
  memoryHarness({ settings: { optimizer: "few-shot", validation: 8, ...settings }, respond, files });

test("adds the student's own replies and labelled rows to the same instruction, and says so", async () => {
  const respond = (request) => `<think>Hm.</think>Plainly <answer>${learningStudent(request)}</answer>`;
  const harness = harnessOf({ extract: { tag: "answer" } }, respond);
  const { prompt, verdict, notes, runId } = await harness.run();
  expect(verdict).toBe("better");
  expect(prompt.startsWith(`${STARTING_PROMPT}\n\n<solved_examples>`)).toBe(true);
  expect(demosIn(prompt).map(({ reply }) => reply.replace(/red|green|blue/, "X"))).toEqual([
    ...Array(4).fill("Plainly <answer>X</answer>"),
    ...Array(12).fill("<answer>X</answer>"),
  ]);
  expect(notes).toEqual([WINNER_HOLDS_ROWS_NOTE]);
  const summary = await harness.ports.files.read(`results/routing/${runId}/summary.md`);
  expect(summary).toMatch("The diff is left out");
  expect(summary).not.toMatch("train ticket");
  expect(harness.reflectionRequests()).toEqual([]);
});

test("tests the demos even where they do harm, and keeps the starting prompt", async () => {
  const respond = (request) => (demosIn(request.system).length > 0 ? "unsure" : learningStudent(request));
  const { verdict, prompt, winner } = await harnessOf({}, respond).run();
  expect([verdict, prompt, winner.id]).toEqual(["worse", STARTING_PROMPT, "c1"]);
});

test("under a judge, with no answer column, only replies that the judge passed are demos", async () => {
  const unlabelled = (split, count) => ticketsCsv(split, count).replace(/,\w+$/gm, "");
  const files = {
    "train.csv": unlabelled("train", 24),
    "validation.csv": unlabelled("validation", 8),
    "test.csv": unlabelled("test", 8),
  };
  const run = (passing) => {
    const judge = (request) =>
      JSON.stringify({ reason: "Read.", grade: passing.test(textOf(request)) ? "full" : "little" });
    const respond = (request) => (request.schema ? judge(request) : learningStudent(request));
    return harnessOf({ metric: { rubric: "It names a queue." } }, respond, files).run();
  };
  expect(demosIn((await run(/\nred\n/)).winner.prompt).map(({ reply }) => reply)).toEqual(["red", "red", "red"]);

  const { verdict, notes } = await run(/never/);
  expect([verdict, notes]).toEqual(["unchanged", [NO_DEMOS_NOTE]]);
});

test.each([
  [{ name: "few-shot", labelled: 8 }, 8],
  [{ name: "mipro", trials: 4 }, 4],
])("%j replaces the demos of the current version", async (optimizer, maxDemos) => {
  const harness = harnessOf({ promote: "auto" });
  const first = await harness.run();
  writeFiles(harness.folder, taskFiles({ optimizer, validation: 8, test: 8 }));
  const { candidates } = await harness.run();

  expect(candidates[0].prompt).toBe(first.winner.prompt);
  expect(Math.max(...candidates.slice(1).map(({ prompt }) => demosIn(prompt).length))).toBe(maxDemos);
  for (const { prompt } of candidates) expect(prompt.split("<solved_examples>").length).toBeLessThanOrEqual(2);
});

test("a later run of another optimizer says that its starting prompt holds training rows", async () => {
  const harness = harnessOf({ promote: "auto" });
  await harness.run();
  writeFiles(harness.folder, taskFiles({ optimizer: { name: "gepa", metricCalls: 9 }, validation: 8, test: 8 }));
  expect((await harness.run()).notes).toContain(STARTING_PROMPT_HOLDS_ROWS_NOTE);
});

test("a reflection model that the task names is not checked, and needs no GPU", async () => {
  const harness = harnessOf({ reflection: "ollama/qwen3", test: 8 });
  const checked = [];
  const preflight = async ({ provider }) => {
    checked.push(provider);
    return [];
  };
  const result = await harness.run({
    ports: { host: { kind: "none" }, models: { ...harness.ports.models, preflight } },
  });
  expect([result.status, checked]).toEqual(["completed", ["anthropic"]]);
});

test("needs no reflection model, and the report names none", async () => {
  const harness = harnessOf({ reflection: undefined, test: 8 });
  const { status, reflection, runId } = await harness.run();
  expect([status, reflection]).toEqual(["completed", null]);
  expect(await harness.ports.files.read(`results/routing/${runId}/report.html`)).toMatch("few-shot, with seed 0.");
});
