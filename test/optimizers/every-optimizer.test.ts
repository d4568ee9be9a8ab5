import { expect, test } from "vitest";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { minimumCapOf, OPTIMIZER_NAMES } from "../../src/optimizers/index.ts";
import { runState } from "../../src/states/index.ts";
import { taskFileSchema } from "../../src/task-file/json-schema.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { oneStepModels } from "../demos/harness.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { isReflection, scriptedModels } from "../support/scripted-task.ts";

const OTHERS = OPTIMIZER_NAMES.filter((name) => !name.startsWith("espo") && name !== "gepa-constrained");

async function minimumCalls(settings) {
  const { snapshot } = await planRun(undefined, await loadTask(memoryHarness({ settings }).folder));
  return minimumCapOf(snapshot).calls;
}

test.each(OTHERS)("%s: a cap that is too small is invalid, and the error names the smallest", async (optimizer) => {
  const problem = {
    cause: "maxCalls is 1, too little for one useful pass (one new prompt, its scores and a small test).",
    fix: `Raise it to at least ${await minimumCalls({ optimizer })}, or use fewer rows with maxRows.`,
  };
  const harness = memoryHarness({ settings: { optimizer, maxCalls: 1 } });
  await expect(harness.run()).rejects.toMatchObject({ problems: [problem] });
});

test.each(OTHERS)("%s: the smallest cap does not grow with the number of training rows", async (optimizer) => {
  expect(await minimumCalls({ optimizer, train: 200 })).toBe(await minimumCalls({ optimizer, train: 100 }));
});

test.each(OTHERS)("%s: the smallest cap pays for scoring a new prompt, with few training rows", async (optimizer) => {
  const settings = { optimizer, train: 8, validation: 30, test: 4 };
  const maxCalls = await minimumCalls(settings);
  const harness = memoryHarness({ settings: { ...settings, maxCalls }, respond: oneStepModels });
  const { candidates, rows } = await harness.run();
  expect(harness.requests.length).toBeLessThanOrEqual(maxCalls);
  expect(harness.requests.some(isReflection)).toBe(optimizer !== "few-shot");
  expect(harness.studentRequests().some(({ system }) => system !== candidates[0].prompt)).toBe(true);
  expect(rows.test).toBe(4);
});

test("an optimizer that the state machine lacks fails the run, and says what to do", async () => {
  const invokeState = async (event, ports) => ({ ...(await runState(event, ports)), optimizer: "newer" });
  const { status, error } = await memoryHarness().run({ invokeState });
  expect([status, error.message]).toEqual(["failed", expect.stringContaining("npm run asl")]);
});

test("the progress line counts the errors that are diagnosed", async () => {
  const phases = [];
  const settings = { optimizer: { errors: 5, rounds: 0, strategies: 1 }, validation: 4, test: 4 };
  await memoryHarness({ settings, respond: scriptedModels }).run({
    ports: { report: ({ phase }) => phases.push(phase) },
  });
  expect(phases).toContain("Diagnosing 5 of 18 errors");
});

test("the JSON Schema describes every setting of every optimizer", () => {
  const settings = taskFileSchema().properties.optimizer.anyOf[1].oneOf.flatMap(({ properties }) =>
    Object.entries(properties),
  );
  expect(settings.length).toBeGreaterThan(25);
  expect(settings.filter(([, { description }]) => !description)).toEqual([]);
});
