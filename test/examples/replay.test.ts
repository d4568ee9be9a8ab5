import { expect, test } from "vitest";
import { runOnLaptop } from "../../cli/laptop.ts";
import { EXAMPLE, replayOptions } from "../../examples/recording.ts";
import { forecast } from "../../src/forecast/forecast.ts";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { costOf } from "../../src/models/cost.ts";
import { CLAUDE_PRICES } from "../../src/models/prices.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { scratchFolder } from "../support/scripted-task.ts";

test("the recording answers every request of the example (npm run record rewrites it), within the forecast", async () => {
  const loaded = await loadTask(EXAMPLE);
  // The recorded model is free, so give it a price to check costs. A price does not change the requests.
  const price = CLAUDE_PRICES.get("claude-haiku-5-5");
  for (const spec of [loaded.task.student, loaded.task.reflection]) spec.price = price;
  const { snapshot, rows } = await planRun(undefined, loaded);
  const ranges = forecast(snapshot, [...rows.train, ...rows.validation]);

  const result = await runOnLaptop(loaded, { home: scratchFolder(), ...(await replayOptions()) });
  expect(result).toMatchObject({
    status: "completed",
    rows: { train: 64, validation: 53, test: 83 },
    verdict: "better",
  });
  const { usage } = result;
  const tokens = { input: usage.inputTokens, output: usage.outputTokens, cacheRead: 0, cacheWrite: 0 };
  expect(usage.costUsd).toBeCloseTo(
    costOf({ ...loaded.task.student, price: { ...price, longPrompt: undefined } }, tokens),
    6,
  );
  for (const key of ["studentCalls", "reflectionCalls", "costUsd"]) {
    expect(usage[key]).toBeGreaterThanOrEqual(ranges[key].low);
    expect(usage[key]).toBeLessThanOrEqual(ranges[key].high);
  }
});

test("a request that was not recorded fails the run", async () => {
  const loaded = await loadTask(EXAMPLE);
  loaded.task.prompt += " Be brief.";
  const result = await runOnLaptop(loaded, { home: scratchFolder(), ...(await replayOptions()) });
  expect(result).toMatchObject({
    status: "failed",
    error: { message: expect.stringContaining("The recording has no reply") },
  });
});
