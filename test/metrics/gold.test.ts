import { expect, test } from "vitest";
import { checkGold, prepareMetric, sameGold } from "../../src/metrics/gold.ts";
import { metricSettings } from "../../src/metrics/settings.ts";

const spec = (written) => metricSettings.parse(written);

test.each([
  ["exact", "007"],
  ["exact", { a: "x", b: "" }],
  ["number", "$1,234.50"],
  ["number", { a: "3/4", b: "" }],
  ["choice", "anything"],
  [{ name: "choice", choices: ["not_spam"] }, "Not spam"],
])("%j accepts the gold %j", (metric, gold) => {
  expect(checkGold(spec(metric), gold)).toBeUndefined();
});

test.each([
  ["f1", " ", "The answer is empty."],
  ["exact", { a: "", b: "" }, "The answer is empty."],
  ["number", "many", "holds no number"],
  ["number", "5-10", "holds 2 numbers"],
  ["number", { total: "n/a" }, 'Field "total": The answer "n/a"'],
  [{ name: "choice", choices: ["spam", "ham"] }, "spma", 'not one of the choices ("spam", "ham")'],
])("%j rejects the gold %j", (metric, gold, cause) => {
  expect(checkGold(spec(metric), gold)).toEqual({ cause: expect.stringContaining(cause), fix: expect.any(String) });
});

test("choices are learned once each, whatever the order of the rows", () => {
  const golds = ["spam", "Ham", "ham ", "spam"];
  expect(prepareMetric(spec("choice"), golds)).toEqual({ name: "choice", choices: ["Ham", "spam"] });
  expect(prepareMetric(spec("choice"), golds.toReversed())).toEqual({ name: "choice", choices: ["Ham", "spam"] });
});

test("choices are learned for each field", () => {
  const golds = [
    { team: "sales", urgency: "low" },
    { team: "billing", urgency: "" },
  ];
  expect(prepareMetric(spec("choice"), golds).choices).toEqual({ team: ["billing", "sales"], urgency: ["low"] });
});

test("given choices are kept", () => {
  expect(prepareMetric(spec({ name: "choice", choices: ["a", "b"] }), ["a"]).choices).toEqual(["a", "b"]);
});

test.each([
  ["exact", "Billing.", "billing", true],
  ["exact", "007", "7", false],
  ["number", "1,000", "1000.0", true],
  ["number", "7%", "0.07", true],
  ["number", "5", "-5", false],
  ["choice", "not_spam", "Not spam", true],
  ["f1", "The Beatles", "beatles", true],
  ["exact", { a: "X", b: "y" }, { b: "Y", a: "x" }, true],
  ["exact", { a: "x" }, { a: "x", b: "y" }, false],
  ["exact", { a: "x" }, "x", false],
])("under %s, whether %j and %j agree is %s", (metric, a, b, expected) => {
  expect(sameGold(spec(metric), a, b)).toBe(expected);
});
