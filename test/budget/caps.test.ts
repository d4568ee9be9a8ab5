import { describe, expect, test } from "vitest";
import { memoryHarness } from "../support/memory-run.ts";
import { isReflection, scriptedModels, textOf, ticketsCsv } from "../support/scripted-task.ts";

const SONNET = "anthropic/claude-sonnet-5-6";
const talkative = (output) => (request) =>
  isReflection(request) ? scriptedModels(request) : { text: scriptedModels(request), output };
const contenders = (result) => result.candidates.filter((candidate) => candidate.wins !== null);

describe("a cap too small for one useful pass", () => {
  const longRows = ticketsCsv("train", 120).replaceAll(" ticket", ` ${"word ".repeat(300)}ticket`);
  test.each([
    ["maxCostUsd", { maxCostUsd: 0.001 }, {}],
    ["maxCostUsd", { maxCostUsd: 0.001, student: SONNET }, {}],
    ["maxCostUsd", { maxCostUsd: 0.001 }, { "train.csv": longRows }],
    ["maxCalls", { maxCalls: 5 }, {}],
  ])("is refused before spending, and the %s that it names is enough (%#)", async (setting, settings, files) => {
    const harness = memoryHarness({ settings, files });
    const error = await harness.run().catch((error) => error);
    expect(error).toMatchObject({ name: "InputError", problems: [{ file: "espo.yaml", line: expect.any(Number) }] });
    expect(harness.requests).toEqual([]);

    const least = Number(/at least \$?([\d.]+),/.exec(error.message)[1]);
    const result = await memoryHarness({ settings: { ...settings, [setting]: least }, files }).run();
    expect(result.diagnosis.coverage.diagnosed).toBeGreaterThan(0);
    expect(contenders(result).length).toBeGreaterThan(1);
    expect(result.rows.test).toBeGreaterThanOrEqual(30);
  });

  test("names the flag that set it", async () => {
    await expect(memoryHarness().run({ overrides: { maxCostUsd: 0.001 } })).rejects.toThrow(/^--max-cost: /);
  });
});

describe("a run at its cap", () => {
  test.each([300, 600, 4096])(
    "of one dollar never passes it with 20 workers, on replies of %i tokens",
    async (output) => {
      const settings = { student: SONNET, maxCostUsd: 1, concurrency: 160, train: 16, validation: 8 };
      const harness = memoryHarness({ settings, respond: talkative(output) });
      const result = await harness.run();
      expect(harness.billedUsd()).toBeLessThanOrEqual(1);
      expect(result.usage.costUsd).toBeCloseTo(harness.billedUsd(), 7);
      expect(result.status).toBe("budget_exhausted");
      expect(result.rows.test).toBeGreaterThan(0);
      expect(result.notes.join()).toContain("cap");
    },
  );

  test.each([125, 180, 260])("of %i calls still ends tested, with partly scored prompts dropped", async (maxCalls) => {
    const harness = memoryHarness({ settings: { maxCalls } });
    const result = await harness.run();
    expect(harness.requests.length).toBeLessThanOrEqual(maxCalls);
    expect(result).toMatchObject({ status: "budget_exhausted", baseline: { testScore: expect.any(Number) } });
    expect(result.rows.test).toBeGreaterThanOrEqual(30);
    expect(contenders(result).map((candidate) => candidate.validationScore)).not.toContain(null);
  });

  test("tests both prompts on one seeded subset of a large test split", async () => {
    const testedRows = async (seed) => {
      const harness = memoryHarness({ settings: { maxCalls: 300, test: 400, seed } });
      const result = await harness.run();
      const texts = harness.requests.map(textOf).filter((text) => text.startsWith("test"));
      expect([texts.length, new Set(texts).size]).toEqual([2 * result.rows.test, result.rows.test]);
      expect(result).toMatchObject({ status: "budget_exhausted", verdict: "better" });
      expect(result.notes).toContain(`The cap paid for ${result.rows.test} of the 400 test rows, chosen by the seed.`);
      return new Set(texts);
    };
    const first = await testedRows(1);
    expect(await testedRows(1)).toEqual(first);
    expect(await testedRows(2)).not.toEqual(first);
  });
});
