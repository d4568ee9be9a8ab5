import { sum } from "es-toolkit";
import { expect, test } from "vitest";
import { espoSearchRows, racingPairs } from "../../../src/optimizers/espo/racing.ts";
import { espoSettings } from "../../../src/optimizers/espo/settings.ts";
import { runState } from "../../../src/states/index.ts";
import { laptopHarness } from "../../support/laptop-run.ts";
import { memoryHarness } from "../../support/memory-run.ts";
import { textOf } from "../../support/scripted-task.ts";

const finalistsOf = ({ candidates }) => candidates.filter((candidate) => candidate.wins !== null);
const isValidation = (request) => textOf(request).startsWith("validation");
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

test("the leaders are scored on more and more rows, and the bootstrap decides among them and the starting prompt", async () => {
  const harness = await laptopHarness({ settings: SETTINGS });
  const twice = (event, ports) => runState(event, ports).then(() => runState(event, ports));
  const result = await harness.run({ invokeState: twice });

  const rowsScored = result.candidates.map((candidate) => candidate.validationRows);
  expect(rowsScored).toContain(50);
  expect(harness.studentRequests().filter(isValidation)).toHaveLength(sum(rowsScored));
  const finalists = finalistsOf(result);
  expect(finalists.map((candidate) => candidate.validationRows)).toEqual([200, 200, 200]);
  expect(finalists[0].origin).toBe("starting-prompt");
  expect(finalists.map((candidate) => candidate.id)).toContain(result.winner.id);
});

test("a rung that the cap interrupts is decided on the rows that all its candidates have, and the run is still tested", async () => {
  const whole = memoryHarness({ settings: SETTINGS });
  await whole.run();
  // The cap falls 20 calls short of the last rung's end.
  const maxCalls = whole.requests.length - 20;
  const result = await (await laptopHarness({ settings: { ...SETTINGS, maxCalls } })).run();
  expect(result).toMatchObject({ status: "budget_exhausted", rows: { test: 16 } });
  const rowsScored = finalistsOf(result).map((candidate) => candidate.validationRows);
  expect(rowsScored).toHaveLength(3);
  expect(Math.min(...rowsScored)).toBeGreaterThanOrEqual(150);
  expect(Math.min(...rowsScored)).toBeLessThan(200);
  expect(result.usage.studentCalls + result.usage.reflectionCalls).toBeLessThanOrEqual(maxCalls);
});
