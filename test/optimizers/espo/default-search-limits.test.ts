/** Whole runs of the default search, at the edges of what a task and its cap allow. */
import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { forecast } from "../../../src/forecast/forecast.ts";
import { planRun } from "../../../src/lifecycle/create-run.ts";
import { contendersOf } from "../../../src/optimizers/espo/adaptive/finals.ts";
import { minimumCapOf } from "../../../src/optimizers/index.ts";
import { loadTask } from "../../../src/task-file/load-task.ts";
import { memoryHarness } from "../../support/memory-run.ts";
import {
  isProposal,
  isReflection,
  STARTING_PROMPT,
  scriptedModels,
  textOf,
  ticketsCsv,
} from "../../support/scripted-task.ts";
import { twoStepHarness } from "../../support/two-step-task.ts";

const POLICY = range(60).map((rule) => `Policy ${rule}: be kind and brief with every customer.`);
const LONG = { files: { "prompt.md": [STARTING_PROMPT, ...POLICY].join("\n") } };

const TASKS = [
  ["the usual task", {}],
  ["one training row", { settings: { train: 1 }, files: { "train.csv": ticketsCsv("train", 1, 2) } }],
  ["few validation rows", { settings: { train: 40, validation: 3 } }],
  ["no racing", { settings: { train: 40, validation: 3, optimizer: { racing: false } } }],
  ["a population of two", { settings: { optimizer: { population: 2 } } }],
  ["a long prompt", LONG],
  ["a program", twoStepHarness()],
];

const planOf = async ({ folder }) => planRun(undefined, await loadTask(folder));

test.each(TASKS)("with %s, it finds a better prompt within the forecast's calls", async (_name, task) => {
  const harness = memoryHarness(task);
  const { snapshot, rows } = await planOf(harness);
  const ranges = forecast(snapshot, [...rows.train, ...rows.validation]);
  const { status, winner, baseline, usage } = await harness.run();
  expect(status).toBe("completed");
  expect(winner.testScore).toBeGreaterThan(baseline.testScore);
  for (const key of ["studentCalls", "reflectionCalls"]) expect(usage[key]).toBeLessThanOrEqual(ranges[key].high);
});

test.each(TASKS)("with %s, the smallest cap pays for comparing a new prompt, and for a test", async (_name, task) => {
  const maxCalls = minimumCapOf((await planOf(memoryHarness(task))).snapshot).calls;
  const harness = memoryHarness({ ...task, settings: { ...task.settings, maxCalls } });
  const { candidates, diagnosis, rows } = await harness.run();
  expect(harness.requests.length).toBeLessThanOrEqual(maxCalls);
  expect(diagnosis.patterns).not.toEqual([]);
  expect(candidates.filter(({ wins }) => wins !== null).length).toBeGreaterThan(1);
  expect(rows.test).toBeGreaterThanOrEqual(30);
});

test("no validation row is scored before the last proposal", async () => {
  const harness = memoryHarness();
  await harness.run();
  const firstValidation = harness.requests.findIndex((request) => textOf(request).startsWith("validation"));
  expect(firstValidation).toBeGreaterThan(harness.requests.findLastIndex(isReflection));
});

test("a proposal that quotes a short input whole is rejected", async () => {
  const quoting = JSON.stringify({ prompt: `${STARTING_PROMPT} Send "train ticket 2 about coats" to blue.` });
  const respond = (request) => (isProposal(request) ? quoting : scriptedModels(request));
  const { candidates, refused } = await memoryHarness({ respond }).run();
  expect([candidates.length, refused[0].kind]).toEqual([1, "copied"]);
});

test("a challenger that the cap interrupted does not shrink the others' comparison to its few rows", () => {
  const runner = (id, scores) => ({ id, prompt: id, parents: [], scores });
  const finalists = [runner("c0", [1, 0, 0, 0]), runner("c1", [1, 1, 1, 1]), runner("c2", [1])];
  expect(contendersOf(finalists, [])).toMatchObject([
    { id: "c0", scores: [1, 0, 0, 0] },
    { id: "c1", scores: [1, 1, 1, 1] },
  ]);
});
