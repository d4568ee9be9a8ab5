import { countBy } from "es-toolkit";
import { expect, test } from "vitest";
import { espoSearchRows, racingPairs } from "../../../src/optimizers/espo/racing.ts";
import { espoSettings } from "../../../src/optimizers/espo/settings.ts";
import { runState } from "../../../src/states/index.ts";
import { laptopHarness } from "../../support/laptop-run.ts";
import { textOf } from "../../support/scripted-task.ts";

const rowsScored = (result) => countBy(result.candidates, (candidate) => candidate.validationRows);
const SETTINGS = { train: 8, validation: 200, test: 16, optimizer: { rounds: 0 } };

test.each([
  [{}, 60, 60],
  [{}, 61, 50],
  [{ racing: false }, 300, 300],
  [{ name: "espo-paper" }, 300, 300],
])("with %j and %i validation rows, the rounds use %i", (settings, rows, expected) => {
  expect(espoSearchRows(espoSettings.parse(settings), rows)).toBe(expected);
});

test("ten candidates race from 50 rows to 300 in 800 more calls", () => {
  expect(racingPairs(10, 50, 300)).toBe(5 * 100 + 2 * 150);
});

test("the leaders are scored on more and more rows, and the bootstrap decides among the last two", async () => {
  const harness = await laptopHarness({ settings: SETTINGS });
  const twice = (event, ports) => runState(event, ports).then(() => runState(event, ports));
  const result = await harness.run({ invokeState: twice });

  expect(rowsScored(result)).toEqual({ 50: 4, 150: 1, 200: 2 });
  expect(harness.studentRequests().filter((request) => textOf(request).startsWith("validation"))).toHaveLength(750);
  const finalists = result.candidates.filter((candidate) => candidate.wins !== null);
  expect(finalists.map((candidate) => candidate.validationRows)).toEqual([200, 200]);
  expect(finalists.map((candidate) => candidate.id)).toContain(result.winner.id);
});

test("a rung that the cap interrupts is decided on the rows that all its candidates have, and the run is still tested", async () => {
  const result = await (await laptopHarness({ settings: { ...SETTINGS, maxCalls: 550 } })).run();
  expect(result).toMatchObject({ status: "budget_exhausted", rows: { test: 16 } });
  expect(result.candidates.filter((candidate) => candidate.wins !== null)).toHaveLength(3);
  expect(result.usage.studentCalls + result.usage.reflectionCalls).toBeLessThanOrEqual(550);
});
