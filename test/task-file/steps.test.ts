import { expect, test } from "vitest";
import { locationOfModel, modelsOf } from "../../src/task/models-of.ts";
import { promptOfStep } from "../../src/task/program.ts";
import { stepRequest } from "../../src/task/render.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { allRows, csv, folderOf, load, problemsOf, tickets } from "./folders.ts";

const FILES = { "a.md": "Sum it up.\n", "b.md": "Route it.\n", "rows.csv": csv(tickets(30)) };

/** Loads a task with these steps. The first step is on line 2 of espo.yaml. */
function loadSteps(steps, { rest = "", files = {} } = {}) {
  const yaml = ["steps:", ...steps.map((step) => `  - { ${step} }`), rest, "data: rows.csv", "student: ollama/gemma3"];
  return loadTask(folderOf({ ...FILES, "espo.yaml": yaml.join("\n"), ...files }));
}

const [A, B] = ["name: gist, prompt: a.md", "name: route, prompt: b.md"];

test("with no input, the first step reads the unused column and a later step reads the previous reply", async () => {
  const { task, files } = await loadSteps([`${A}, fixed: true`, B]);
  expect(task.steps).toEqual([
    { name: "gist", role: "system", input: "{{text}}", fixed: true },
    { name: "route", role: "system", input: "{{gist}}" },
  ]);
  expect(["gist", "route"].map((step) => promptOfStep(task, task.prompt, step))).toEqual(["Sum it up.", "Route it."]);
  expect(files.filter((file) => file.endsWith(".md"))).toHaveLength(2);
});

test("a list of one step is the same as a task without steps", async () => {
  const [listed, plain] = [await loadSteps([`${B}, input: {{text}}`]), await load("input: {{text}}")];
  expect([listed.task, listed.rows]).toEqual([plain.task, plain.rows]);
});

test("a row's key comes from the columns that any step reads", async () => {
  const rows = tickets(30).map(([text, answer], index) => [text, `Shop ${index}`, answer]);
  const files = { "rows.csv": csv(rows, "text,shop,answer") };
  const program = await loadSteps([`${A}, input: "{{text}}"`, `${B}, input: "{{gist}} {{shop}}"`], { files });
  expect(program.rows).toEqual((await load('input: "{{shop}} {{text}}"', files)).rows);
});

test("a step's own model is one of the task's, and is sent no history", async () => {
  const turns = JSON.stringify([
    { role: "user", content: "My name is Ada." },
    { role: "assistant", content: "Hello." },
  ]);
  const rows = tickets(30).map((row) => [...row, `"${turns.replaceAll('"', '""')}"`]);
  const loaded = await loadSteps([A, `${B}, model: { model: ollama/other, maxTokens: 50 }`], {
    rest: "history: turns",
    files: { "rows.csv": csv(rows, "text,answer,turns") },
  });
  const { task, locations } = loaded;
  const requests = task.steps.map((step) => stepRequest(task, step, task.prompt, allRows(loaded)[0], 0));
  expect(requests.map(({ spec, messages }) => [spec.model, spec.maxTokens, messages.length])).toEqual([
    ["gemma3", 1024, 3],
    ["other", 50, 1],
  ]);
  expect(modelsOf(task).map((spec) => locationOfModel(task, locations, spec).line)).toEqual([6, 3]);
});

test.each([
  [[A, "name: Gist, prompt: b.md"], {}, /espo.yaml:3.*earlier step is already named "gist"/],
  [[A, "name: my step, prompt: b.md"], {}, /espo.yaml:3.*one word/],
  [[A, "prompt: b.md"], {}, /espo.yaml:3.*name" is missing/],
  [[A, "name: answer, prompt: b.md"], {}, /espo.yaml:3.*rows.csv has a column "answer"/],
  [[A, B], { rest: "vars: { gist: x }" }, /espo.yaml:2.*both a step and/],
  [[`${A}, input: "{{text}} {{route}}"`, B], {}, /espo.yaml:2.*"route", which runs after it/],
  [[A, B], { files: { "b.md": "Route it.\n{{route}}" } }, /b.md:2.*its own reply/],
  [[A, `${B}, input: "{{Gist}}"`], {}, /espo.yaml:3.*Write \{\{gist\}\}/],
  [[A, `${B}, input: gist`], {}, /espo.yaml:3.*would send the word "gist"/],
  [[A, `${B}, input: "{{gist}} {{answer}}"`], {}, /espo.yaml:3.*right answer/],
  [[`${A}, input: "{{text}}"`, `${B}, input: "{{text}}"`], {}, /espo.yaml:2.*Nothing reads the reply/],
  [[`${A}, role: user`, `${B}, input: "{{gist}} {{text}}"`], {}, /espo.yaml:2.*the same request/],
  [[A, `${B}, role: user, input: "{{gist}}"`], {}, /espo.yaml:3.*never be sent/],
  [[`${A}, fixed: true`, `${B}, fixed: yes`], {}, /espo.yaml:1.*Every step is fixed/],
  [[`${B}, model: ollama/other`], {}, /espo.yaml:1.*"student" would never be called/],
  [[A, `${B}, model: other`], {}, /espo.yaml:3.*provider\/model/],
  [[A, "name: route, prompt: c.md"], {}, /espo.yaml:3.*c\.md/],
  [[A, B], { files: { "b.md": "Route it.\n<!-- step: gist -->" } }, /b.md:2.*starts a step/],
  [[A, B], { rest: "keep: Be kind." }, /espo.yaml:4.*not in a.md or b.md/],
  [[A, B], { rest: "input: x" }, /espo.yaml:4.*cannot be used together with "steps"/],
])("%j with %j is rejected", async (steps, options, message) => {
  expect(await problemsOf(loadSteps(steps, options))).toEqual([expect.stringMatching(message)]);
});
