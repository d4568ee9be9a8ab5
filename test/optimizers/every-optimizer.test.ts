import { expect, test } from "vitest";
import { OPTIMIZER_NAMES } from "../../src/optimizers/index.ts";
import { runState } from "../../src/states/index.ts";
import { taskFileSchema } from "../../src/task-file/json-schema.ts";
import { oneStepModels } from "../demos/harness.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { isReflection, scriptedModels } from "../support/scripted-task.ts";

const OTHERS = OPTIMIZER_NAMES.filter((name) => !name.startsWith("espo") && name !== "gepa-constrained");

async function leastCalls(settings) {
  const error = await memoryHarness({ settings: { ...settings, maxCalls: 1 } })
    .run()
    .catch((error) => error);
  expect(error.message).not.toMatch("diagnosis");
  return Number(/at least (\d+),/.exec(error.message)[1]);
}

test.each(OTHERS)("%s: the smallest cap pays for no pass over the training rows", async (optimizer) => {
  expect(await leastCalls({ optimizer, train: 200 })).toBe(await leastCalls({ optimizer, train: 100 }));
});

test.each(OTHERS)("%s: the smallest cap gets to a new prompt, with few training rows", async (optimizer) => {
  const settings = { optimizer, train: 8, validation: 30, test: 4 };
  const maxCalls = await leastCalls(settings);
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
