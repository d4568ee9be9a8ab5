import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { modelsOf } from "../../src/task/models-of.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { allRows, csv, load, problemsOf, rowWith, taskOf, tickets } from "./folders.ts";

const REFLECTION = "reflection: { model: ollama/big, temperature: 1, contextTokens: 9000 }";
const JUDGE = `metric: { name: judge, rubric: rubric.md }\n${REFLECTION}`;
const RUBRIC = { "rubric.md": "\ufeffBe kind.\r\nBe brief.\r\n" };

test("a judge reads its rubric, defaults to the reflection model, and needs no answer column", async () => {
  const texts = tickets(30).map(([text]) => [text]);
  const loaded = await load(JUDGE, { ...RUBRIC, "rows.csv": csv(texts, "text") });
  expect(loaded.task.metric).toMatchObject({
    rubric: "Be kind.\nBe brief.",
    model: { temperature: 0, contextTokens: 9000 },
  });
  expect(modelsOf(loaded.task).map(({ model }) => model)).toEqual(["gemma3", "big", "big"]);
  expect(allRows(loaded).map((row) => row.answer)).toEqual(texts.map(() => ""));
  expect(loaded.files.some((file) => file.endsWith("rubric.md"))).toBe(true);
});

test("under a judge, answers are optional references and never the input", async () => {
  const loaded = await load(JUDGE, { ...RUBRIC, "rows.csv": csv([...tickets(30), ["Open", ""]]) });
  expect([rowWith(loaded, "Open").answer, rowWith(loaded, "Ticket 1").answer]).toEqual(["", "bug"]);
});

test("a separator splits answers only when asked", async () => {
  const files = { "rows.csv": csv([...tickets(30), ["Both", "bug | sales"]]) };
  expect(rowWith(await load("", files), "Both").answer).toBe("bug | sales");
  const loaded = await load('answerSeparator: "|"', files);
  expect(rowWith(loaded, "Both").answer).toBe('["bug","sales"]');
  expect(loaded.notes.join()).toContain("1 row has several answers");
});

test.each([
  ["exact", 80, [expect.stringContaining("metric: macro-f1")]],
  ["exact", 79, []],
  ["macro-f1", 95, [expect.stringContaining('No validation row has the answer "spam"')]],
])("macro-F1 is suggested only where it helps (%s, %d rows of 100 on one label)", async (metric, common, expected) => {
  const rows = tickets(100).map(([text], index) => [text, index < common ? "ok" : "spam"]);
  const { notes } = await load(`metric: ${metric}`, { "rows.csv": csv(rows) });
  expect(notes).toEqual(expected);
});

test("under macro-F1, a label that the test rows lack is named", async () => {
  const files = { "test.csv": csv(tickets(2, 30)) };
  const { notes } = await load("metric: macro-f1\ndata: { train: rows.csv, test: test.csv }", files);
  expect(notes.join()).toContain('No test row has the answer "sales"');
});

test("a module's content is part of the run's id, and its folder and time-out are not", async () => {
  const idOf = async (code, options = "") =>
    (await planRun(undefined, await load(`metric: { module: s.mjs${options} }\n${REFLECTION}`, { "s.mjs": code })))
      .runId;
  const id = await idOf("export default () => 1");
  expect(await idOf("export default () => 1", ", timeoutSeconds: 5")).toBe(id);
  expect(await idOf("export default () => 0")).not.toBe(id);
});

test("loading never runs a module, and a confined task may not have one", async () => {
  const code = 'import { writeFileSync } from "node:fs"; writeFileSync(new URL("ran", import.meta.url), "");';
  const folder = taskOf("metric: [exact, { module: s.mjs }]", { "s.mjs": code });
  await loadTask(folder);
  expect(await problemsOf(loadTask(folder, { confined: true }))).toEqual([
    expect.stringContaining("the cloud runs no code"),
  ]);
  expect(existsSync(join(folder, "ran"))).toBe(false);
});

const SCHEMA = "replySchema: reply.json";

test.each([
  [JUDGE, {}, 'espo.yaml:1: There is no file "rubric.md"'],
  [JUDGE, { "rubric.md": " " }, "rubric.md:1: The rubric is empty"],
  [JUDGE, { "rubric.md": "word ".repeat(9000) }, "no room for a row"],
  ["metric: judge", {}, '"metric.rubric" is missing'],
  ["metric: { rubric: Be kind. }", {}, "The judge has no model"],
  [`${JUDGE}\nanswer: Ideal`, RUBRIC, 'no column "Ideal"'],
  ["metric: [exact, { name: f1, weight: 0 }]", {}, "weight"],
  ["metric: [exact, f2]", {}, 'Did you mean "f1"'],
  ["metric: { module: s.py }", {}, "not a JavaScript file"],
  ["metric: { function: 'arn:aws:lambda:x' }", {}, "not an ARN"],
  ["metric: macro-f1\nanswer: { team: answer }", {}, "needs one label for each row"],
  ["answerSeparator: |", {}, "in quotes"],
  ["constrainReply: true", {}, "has no schema to send"],
  [SCHEMA, { "reply.json": '{\n"type": "object"\n"required": []}' }, "reply.json:3: This is not valid JSON"],
  [SCHEMA, { "reply.json": '{\n"requird": []}' }, 'reply.json:2: JSON Schema has no keyword "requird"'],
  [SCHEMA, { "reply.json": '{"type": "dict"}' }, "cannot be used"],
  [SCHEMA, { "reply.json": '{"$ref": "other.json"}' }, "must stay within the file"],
  [SCHEMA, { "reply.json": '{"$ref": "#"}' }, "cannot be used"],
  [SCHEMA, { "reply.json": "[]" }, "not a JSON Schema"],
])("%j is rejected (%#)", async (yaml, files, message) => {
  expect(await problemsOf(load(yaml, files))).toEqual([expect.stringContaining(message)]);
});
