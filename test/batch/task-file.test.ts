import { expect, test } from "vitest";
import { workloadOf } from "../../cli/compare/plan.ts";
import { BATCH_IGNORED } from "../../src/batch/notes.ts";
import { forecast } from "../../src/forecast/forecast.ts";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { scratchFolder, taskFiles } from "../support/scripted-task.ts";

const load = (settings) => loadTask(scratchFolder(taskFiles({ batch: true, ...settings })));

test.each([
  [{ student: "ollama/gemma3:12b" }, "does not serve ollama/gemma3:12b"],
  [{ student: "bedrock/global.anthropic.claude-haiku-5-5" }, "does not serve bedrock/"],
  [{ reflection: "ollama/gemma3:12b" }, "would wait for hours"],
  [{ optimizer: "gepa" }, "does not suit gepa"],
  [{ optimizer: "gepa-constrained" }, "does not suit gepa-constrained"],
])("batch is rejected with %o", async (settings, cause) => {
  await expect(load(settings)).rejects.toMatchObject({
    name: "InputError",
    problems: [{ file: "espo.yaml", line: 9, cause: expect.stringContaining(cause) }],
  });
});

test("with batches, the forecast halves the student's cost and expects hours", async () => {
  async function typical(batch) {
    const reflection = { model: "anthropic/claude-sonnet-5-6", price: { input: 1e-9, output: 1e-9 } };
    const { snapshot, rows } = await planRun(undefined, await load({ batch, reflection }));
    const { costUsd, seconds } = forecast(snapshot, rows.train);
    return { usd: costUsd.typical, hours: seconds.typical / 3600 };
  }
  const [plain, batched] = [await typical(false), await typical(true)];
  expect(batched.usd / plain.usd).toBeCloseTo(0.5, 5);
  expect(plain.hours).toBeLessThan(0.2);
  expect(batched.hours).toBeGreaterThan(2);
});

test.each(["few-shot", "mipro"])("the forecast gives no discount on the calls that find %s's demos", async (name) => {
  async function typical(batch, bootstrapped) {
    const reflection = { model: "anthropic/claude-sonnet-5-6", price: { input: 1e-9, output: 1e-9 } };
    const loaded = await load({ batch, reflection, optimizer: { name, bootstrapped } });
    const { snapshot, rows } = await planRun(undefined, loaded);
    return forecast(snapshot, rows.train).costUsd.typical;
  }
  const share = async (bootstrapped) => (await typical(true, bootstrapped)) / (await typical(false, bootstrapped));
  expect(await share(4)).toBeGreaterThan(0.51);
  expect(await share(4)).toBeLessThan(0.75);
});

test("a comparison uses no batches, and says so", async () => {
  const loaded = await load({});
  const spec = { entries: [{ label: "espo", optimizer: loaded.task.optimizer }], seeds: 1 };
  const { snapshot, runSnapshots } = await workloadOf(undefined, loaded, spec);
  expect([snapshot, ...runSnapshots].map(({ task }) => task.batch)).toEqual([undefined, undefined]);
  expect(snapshot.notes).toContain(BATCH_IGNORED);
});
