import { expect, test } from "vitest";
import { grade } from "../../src/metrics/grade.ts";
import { showExample } from "../../src/reflection/prompts/evidence.ts";

const CHOICE = { name: "choice", choices: ["red", "blue"] };

test.each([
  [{ name: "exact" }, "blue", undefined],
  [{ name: "exact" }, "**red**", "The answer is right but has Markdown around it."],
  [CHOICE, "blue", undefined],
  [CHOICE, "Not red but blue", expect.stringContaining('the answer picks "blue"')],
  [CHOICE, "green", expect.stringContaining("picks no valid label")],
])("feedback from %j on the reply %j is shown only as far as it adds to the example", (metric, reply, shown) => {
  const row = { values: { text: "A ticket." }, answer: "red" };
  const { feedback } = grade({ metric }, row, { text: reply, stop: "complete" });
  const { text } = showExample({ index: 0, row, reply, feedback }, 1000);
  expect(text).toContain(`<reply>${reply}</reply>\n<expected>red</expected>`);
  expect(/<feedback>(.*)<\/feedback>/.exec(text)?.[1]).toEqual(shown);
});
