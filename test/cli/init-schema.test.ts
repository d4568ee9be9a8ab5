import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { taskFileSchema, taskFileSchemaText } from "../../src/task-file/json-schema.ts";
import { taskFile } from "../../src/task-file/task-file.ts";

const validate = new Ajv({ allowUnionTypes: true }).compile(taskFileSchema());
const minimalTask = { prompt: "prompt.md", data: "rows.csv", student: "ollama/gemma3:12b" };

test("espo.schema.json is current (if not: npm run schema)", () => {
  expect(readFileSync("espo.schema.json", "utf8")).toBe(taskFileSchemaText());
});

test("every example of a task in the docs is valid", () => {
  const pages = readdirSync("docs").filter((name) => name.endsWith(".md"));
  const examples = pages
    .flatMap((page) => [...readFileSync(`docs/${page}`, "utf8").matchAll(/^```yaml\n(.*?)^```/gms)])
    .map(([, text]) => parse(text))
    .filter((example) => Object.keys(example).some((key) => key in taskFile.shape && key !== "name"));
  expect(examples.length).toBeGreaterThan(5);
  for (const example of examples) {
    expect(validate({ ...minimalTask, ...example }), JSON.stringify([example, validate.errors])).toBe(true);
  }
});

test.each([
  [{ metric: "choice" }, true],
  [{ metric: { name: "choice", choices: [1, true, "a"] } }, true],
  [{ extract: { tag: "réponse" } }, true],
  [{ maxCost: 5 }, false],
  [{ metric: "bleu" }, false],
  [{ metric: { name: "number", tolerence: 1 } }, false],
  [{ student: { model: "ollama/a", max_tokens: 5 } }, false],
  [{ data: undefined }, false],
])("the schema and the loader agree on %j", (keys, valid) => {
  expect([validate({ ...minimalTask, ...keys }), taskFile.safeParse({ ...minimalTask, ...keys }).success]).toEqual([
    valid,
    valid,
  ]);
});
