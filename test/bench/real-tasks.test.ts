import { range } from "es-toolkit";
import { expect, test } from "vitest";
import { parseRealOptions } from "../../bench/real/options.ts";
import { taskNamed } from "../../bench/real/task-list.ts";
import score from "../../bench/real/tasks/facility/score.mjs";
import { prepareTask } from "../../bench/real/tasks.ts";
import { scratchFolder } from "../support/scripted-task.ts";
import { startUpstream } from "./upstream.ts";

const GOLD = { urgency: "high", sentiment: "neutral", categories: ["emergency_repair_services", "general_inquiries"] };
const reply = (changes) => JSON.stringify({ ...GOLD, ...changes });

test.each([
  [
    "a right reply in a code fence",
    `\`\`\`json\n${reply({ categories: GOLD.categories.toReversed() })}\n\`\`\``,
    1,
    "",
  ],
  ["a wrong urgency", reply({ urgency: "low" }), 2 / 3, 'The urgency is "high", not "low".'],
  [
    "one missing and one extra category",
    reply({ categories: ["general_inquiries", "facility_management_issues"] }),
    (1 + 1 + 0.8) / 3,
    "Missing categories: emergency_repair_services. Extra categories: facility_management_issues.",
  ],
  ["a missing field", reply({ sentiment: undefined }), 0, expect.stringContaining("no JSON object")],
  ["prose", "It is urgent.", 0, expect.stringContaining("no JSON object")],
])("facility's metric scores %s", (_, answer, expectedScore, feedback) => {
  expect(score({ answer, expected: reply({}) })).toEqual({ score: expect.closeTo(expectedScore), feedback });
});

async function prepare(name, files, student) {
  const upstream = Object.assign(await startUpstream(), { files });
  const flags = ["--student", student, "--reflection", "manual/chat", "--mirror", upstream.url];
  const options = parseRealOptions([...flags, "--out", scratchFolder()]);
  const definition = taskNamed(name);
  const { task, rows } = await prepareTask(definition, { ...options, rows: definition.rows }, AbortSignal.any([]));
  return { task, rows, sizes: [rows.train.length, rows.validation.length, rows.test.length] };
}

test("facility uses each of its 200 rows once, and lists the true categories", async () => {
  const categories = { general_inquiries: true, facility_management_issues: false, emergency_repair_services: true };
  const answer = JSON.stringify({ categories, sentiment: "neutral", urgency: "high" });
  const file = JSON.stringify(range(200).map((n) => ({ fields: { input: `Letter ${n}` }, answer })));
  const { task, rows, sizes } = await prepare("facility", { "dataset.json": file }, "ollama/small");
  expect(sizes).toEqual([70, 30, 100]);
  expect(rows.test[0].answer).toBe(reply({}));
  expect(task.student.maxTokens).toBe(100);
});

test("clinc's test rows come from the upstream test split, and --student overrides the task's maxTokens", async () => {
  const part = (name, size) => range(size).map((n) => [`Message ${n} of ${name}`, n % 2 ? "apr" : "new_card"]);
  const file = JSON.stringify({ train: part("train", 15_000), val: part("val", 3000), test: part("test", 4500) });
  const student = "{ model: ollama/small, maxTokens: 64 }";
  const { task, rows, sizes } = await prepare("clinc", { "data_full.json": file }, student);
  expect(sizes).toEqual([70, 30, 200]);
  expect(rows.test.filter(({ values }) => !values.text.endsWith("of test"))).toEqual([]);
  expect(task.student.maxTokens).toBe(64);
});
