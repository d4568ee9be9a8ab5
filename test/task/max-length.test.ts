import { expect, test } from "vitest";
import { hashOf } from "../../src/base/hash.ts";
import { NO_DEMOS_NOTE } from "../../src/demos/rounds.ts";
import { showDemos } from "../../src/demos/text.ts";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { maxLengthOf, startingFrom } from "../../src/task/max-length.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { asksForPrompt, demosIn, oneStepModels, programModels } from "../demos/harness.ts";
import { memoryHarness } from "../support/memory-run.ts";
import {
  currentPromptIn,
  isDiagnosis,
  isProposal,
  STARTING_PROMPT,
  scriptedModels,
  textOf,
  ticketsCsv,
  writeFiles,
} from "../support/scripted-task.ts";
import { ROUTE_PROMPT, TOPIC_PROMPT, taught, twoStepDiagnosis, twoStepHarness } from "../support/two-step-task.ts";
import { load, problemsOf } from "../task-file/folders.ts";

const taskWith = async (length, yaml = "") => (await load(yaml, { "prompt.md": "a".repeat(length) })).task;

test.each([
  [100, "", 5100],
  [20_000, "", 30_000],
  [100, "maxLength: 100", 100],
  [100, "maxLength: 50000", 50_000],
  [100, "optimizer: few-shot", Infinity],
  [100, "optimizer: few-shot\nmaxLength: 900", 900],
])("a prompt of %i characters with %j may grow to %d", async (length, yaml, limit) => {
  expect(maxLengthOf(await taskWith(length, yaml))).toBe(limit);
});

test("by default, a one-line prompt cannot become 29,000 characters", async () => {
  const prompt = `${STARTING_PROMPT} ${"Mind each detail of the ticket with great care. ".repeat(600)}`;
  const respond = (request) => (isProposal(request) ? JSON.stringify({ prompt }) : scriptedModels(request));
  const { winner, refused } = await memoryHarness({ respond }).run();
  expect(winner.prompt).toBe(STARTING_PROMPT);
  expect(refused[0]).toMatchObject({
    kind: "longer",
    reason: expect.stringContaining(`${STARTING_PROMPT.length + 5000} at most`),
  });
});

test("a promotion does not raise the default", async () => {
  const harness = memoryHarness({ settings: { promote: "auto" } });
  const { winner } = await harness.run();
  writeFiles(harness.folder, { "train.csv": ticketsCsv("train", 25) });
  const { snapshot } = await planRun(harness.ports.records, await loadTask(harness.folder));
  expect(snapshot.task.prompt).toBe(winner.prompt);
  expect(winner.length).toBeGreaterThan(STARTING_PROMPT.length);
  expect(maxLengthOf(snapshot.task)).toBe(STARTING_PROMPT.length + 5000);
});

test("a version that is already over the default may change, but not grow", async () => {
  expect(maxLengthOf(startingFrom(await taskWith(100), "b".repeat(9000)))).toBe(9000);
});

test("a maxLength below the prompt file's length, or the starting version's, is an error", async () => {
  expect(await problemsOf(taskWith(1200, "maxLength: 1000"))).toEqual([
    expect.stringMatching(
      /espo.yaml:1.*maxLength is 1,000, but the prompt already has 1,200 characters.*at least 1200/,
    ),
  ]);
  const task = await taskWith(100, "maxLength: 1000");
  expect(() => startingFrom(task, "b".repeat(1001))).toThrow(/the version that the run starts from already has 1,001/);
});

/** Fills whatever room a rejection offers, so that any combination of steps and demos presses on the limit. */
const greedy = (models, teach) => (request) => {
  if (isDiagnosis(request)) return twoStepDiagnosis(request);
  if (!asksForPrompt(request)) return models(request);
  const room = Number(/may have (\d+) at most/.exec(textOf(request))?.[1] ?? 9000);
  const prompt = `${teach(currentPromptIn(request).split("\n")[0])}\n${hashOf(textOf(request))}`;
  return JSON.stringify({ prompt: prompt.padEnd(room, "x").slice(0, room) });
};

const SMALL = { train: 16, validation: 8, test: 8 };

test.each(["espo", "espo-paper", { name: "gepa", metricCalls: 150 }, { name: "copro", breadth: 2, depth: 2 }, "mipro"])(
  "%j keeps every candidate of a program within maxLength",
  async (optimizer) => {
    const maxLength = TOPIC_PROMPT.length + ROUTE_PROMPT.length + 800;
    const { candidates } = await memoryHarness(
      twoStepHarness({ ...SMALL, optimizer, maxLength }, greedy(programModels, taught)),
    ).run();
    expect(Math.max(...candidates.map(({ prompt }) => promptLength(prompt)))).toBe(maxLength);
  },
);

test("copro leaves room for the demos that it keeps", async () => {
  const demos = showDemos([{ place: 0, bootstrapped: false, text: "An example." }]);
  const settings = { ...SMALL, optimizer: { name: "copro", breadth: 2, depth: 1 }, maxLength: 500 };
  const files = { "prompt.md": `${STARTING_PROMPT}\n${demos}` };
  const { candidates } = await memoryHarness({ settings, files, respond: greedy(oneStepModels, String) }).run();
  expect(candidates.at(-1)).toMatchObject({ length: 500, prompt: expect.stringContaining(demos) });
});

test("few-shot adds only the demos that fit, and says so if none does", async () => {
  const run = (maxLength) =>
    memoryHarness({ settings: { ...SMALL, optimizer: "few-shot", maxLength }, respond: oneStepModels }).run();
  const { winner } = await run(600);
  expect(demosIn(winner.prompt)).toHaveLength(3);
  expect(winner.length).toBeLessThanOrEqual(600);
  expect(await run(150)).toMatchObject({ verdict: "unchanged", notes: [NO_DEMOS_NOTE] });
});
