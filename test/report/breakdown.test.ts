import { meanBy } from "es-toolkit";
import { expect, test } from "vitest";
import { labelsFor, scoreOfRows } from "../../src/metrics/set-score.ts";
import { breakdownOf } from "../../src/report/breakdown.ts";

const JUDGE = { name: "judge", rubric: "Be right.", errorBelow: 0.8 };
const JSON_METRIC = { name: "json", ignoreOrder: false, errorBelow: 1 };
const mix = (part) => ({ name: "mix", parts: [JUDGE, part].map((one) => ({ ...one, weight: 1 })) });

function linesOf(answer, metric) {
  const before = { score: 0.5, answer: '{"team":"bug","urgent":true}' };
  const after = { score: 0.75, answer: 'Here it is: {"team":"Billing","urgent":true}' };
  const groups = breakdownOf([{ row: { answer }, before, after }], metric)?.groups.shown;
  return groups?.map(({ name, before, after }) => `${name} ${before} ${after}`);
}

const COLUMNS = { team: "billing", urgent: "true", note: "" };
const CELL = '{"team": "billing", "urgent": true, "note": null}';

test.each([
  ["json, with the gold in one cell", CELL, JSON_METRIC],
  ["json mixed with a judge", CELL, mix(JSON_METRIC)],
  ["a column for each field, mixed with a judge", COLUMNS, mix({ name: "exact" })],
])("each field has its score under %s", (_name, gold, metric) => {
  expect(linesOf(gold, metric)).toEqual(["note 1 1", "team 0 1", "urgent 1 1"]);
});

test.each([JUDGE, { name: "module" }])("$name alone gives no score for a field", (metric) => {
  expect(linesOf(COLUMNS, metric)).toBeUndefined();
});

test("the labels' F1s average to the macro-F1, with several samples and spellings", () => {
  const metric = { name: "macro-f1" } as const;
  const tested = [
    ["tech_support", "tech_support", "sales"],
    ["Tech support", "tech_support", "tech_support"],
    ["sales", "tech_support", "billing"],
    ['["sales"]', "sales", "sales"],
    ["billing", "billing", "sales"],
  ].map(([gold, ...answers]) => {
    const grades = answers.map((answer) => ({ answer, score: 0, outcome: "answered" as const, feedback: "" }));
    const scored = { ...grades[0], ...labelsFor(metric, gold, grades) };
    return { row: { answer: gold }, before: scored, after: scored };
  });
  const { shown } = breakdownOf(tested, metric).groups;
  expect(shown.map(({ name, rows }) => `${name} ${rows}`)).toEqual(["sales 2", "tech_support 2", "billing 1"]);
  expect(meanBy(shown, ({ after }) => after)).toBeCloseTo(scoreOfRows(tested.map(({ after }) => after)));
});

test.each([
  ["lists of accepted answers", ['["red"]', "red", '["red","blue"]', "['blue', 'red']"], ["blue or red", "red"]],
  ["a reply's only field", ["bug", "bug", "sales", "sales"].map((team) => ({ team })), ["team: bug", "team: sales"]],
])("%s make labels", (_name, golds, names) => {
  const scored = { score: 1, answer: "red" };
  const tested = golds.map((answer) => ({ row: { answer }, before: scored, after: scored }));
  expect(breakdownOf(tested, { name: "exact" }).groups.shown.map(({ name }) => name)).toEqual(names);
});
