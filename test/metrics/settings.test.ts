import { expect, test } from "vitest";
import { z } from "zod";
import { extractionSettings, GOLD_METRIC_NAMES, metricSettings } from "../../src/metrics/settings.ts";

const problem = (schema, value) => z.prettifyError(schema.safeParse(value).error);

test.each([
  [undefined, { name: "exact" }],
  ["f1", { name: "f1", errorBelow: 0.8 }],
  ["number", { name: "number", tolerance: 0, relativeTolerance: 0 }],
  [
    { name: "choice", choices: [1, true, "a"] },
    { name: "choice", choices: ["1", "true", "a"] },
  ],
])("the metric %j gets its defaults, and survives being stored", (written, spec) => {
  expect(metricSettings.parse(written)).toEqual(spec);
  expect(metricSettings.parse(JSON.parse(JSON.stringify(spec)))).toEqual(spec);
});

test.each([
  ["accuracy", `The metrics are ${GOLD_METRIC_NAMES.join(", ")}, judge`],
  [7, "The metrics are"],
  [{ name: "exact", tolerance: 1 }, 'Unrecognized key: "tolerance"'],
  [{ name: "number", tolerance: -1 }, "at tolerance"],
  [{ name: "f1", errorBelow: 80 }, "at errorBelow"],
  [{ name: "choice", choices: "a, b" }, "Expected a list of choices"],
])("the metric %j is invalid", (written, message) => {
  expect(problem(metricSettings, written)).toContain(message);
});

test.each([
  ["first-line", "Expected one of: last-line"],
  [{ tag: "a", json: "b" }, "Expected one of"],
  [{ tag: "<answer>" }, "no brackets"],
  [{ pattern: "(a" }, "not a regular expression"],
  [{ pattern: "(?<=Answer: ).*" }, "put the answer in (parentheses)"],
  [{ json: "items[0]" }, "items.0.name"],
  [{ json: "$.label" }, "joined by dots"],
])("the extraction %j is invalid", (written, message) => {
  expect(problem(extractionSettings, written)).toContain(message);
});
