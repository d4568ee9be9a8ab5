import { expect, test } from "vitest";
import { evaluate } from "../../cli/index.ts";
import { withOllamaQueue } from "../../cli/ollama-queue.ts";
import { connectModels } from "../../src/models/connect.ts";
import { laptopHarness } from "../support/laptop-run.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { textOf } from "../support/scripted-task.ts";

const OPENAI = { model: "openai/default", price: { input: 0, output: 0 } };
const SMALL = { train: 8, validation: 8, test: 8, optimizer: { strategies: ["ablation"], rounds: 0 } };

test.each([
  ["OPENAI_BASE_URL", OPENAI],
  ["OLLAMA_HOST", "ollama/mine"],
])("a later run reuses replies only while %s is the same", async (variable, student) => {
  const harness = memoryHarness({ settings: { ...SMALL, student } });
  let maxCostUsd = 5;
  async function validationCallsAt(address) {
    const { serverOf } = withOllamaQueue(connectModels({ env: { [variable]: address } }));
    harness.requests.length = 0;
    await harness.run({
      overrides: { maxCostUsd: maxCostUsd++ },
      ports: { models: { ...harness.ports.models, serverOf } },
    });
    return harness.studentRequests().filter((request) => textOf(request).startsWith("validation")).length;
  }
  const calls = await validationCallsAt("http://127.0.0.1:1");
  expect(calls).toBeGreaterThan(0);
  expect(await validationCallsAt("http://127.0.0.1:1/")).toBe(0);
  expect(await validationCallsAt("http://127.0.0.1:2")).toBe(calls);
});

test("an evaluation on another server scores that server's model", async () => {
  const { folder, home, server } = await laptopHarness({ settings: { ...SMALL, student: OPENAI } });
  const other = await laptopHarness({ respond: () => "unsure" });
  const scoreOn = async ({ env }) => (await evaluate(folder, { home, env })).results[0].score;
  expect([await scoreOn(server), await scoreOn(other.server)]).toEqual([0.25, 0]);
});
