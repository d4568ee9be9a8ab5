import { basename, extname, resolve } from "node:path";
import { InputError, type Problem } from "../../src/base/errors.ts";
import { resolveModel } from "../../src/models/settings.ts";
import { LIMITS } from "../../src/task/limits.ts";
import { safeName } from "../../src/task/name.ts";
import { printable, refuse } from "../../src/task/problems.ts";
import type { Split } from "../../src/task/task.ts";
import { SCHEMA_FILE, taskFileSchemaText } from "../../src/task-file/json-schema.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { readTable } from "../../src/task-file/tables/read-table.ts";
import { readText } from "../../src/task-file/text.ts";
import { ANSWER_NAMES } from "./answer.ts";
import { type NewFile, writeFolder } from "./folder.ts";
import type { LeftOut } from "./inputs.ts";
import { planTask } from "./plan.ts";
import { taskYaml } from "./task-yaml.ts";
import { templatesFor } from "./templates.ts";

export interface InitOptions {
  out?: string;
  answer?: string;
  input?: string[];
  prompt?: string;
  student?: string;
  reflection?: string;
}

export interface NewTask {
  folder: string;
  files: string[];
  answer: { column: string; why: string };
  inputs: string[];
  leftOut: LeftOut[];
  metric: { name: string; why: string };
  labels: string[] | null;
  student: string;
  reflection: string;
  rows: Record<Split, number>;
  notes: string[];
}

const PROMPT_FILE = "prompt.md";
const TASK_FILE = "espo.yaml";

function modelsOf({ student = "anthropic/claude-haiku-5-5", reflection = "anthropic/claude-sonnet-5-6" }: InitOptions) {
  const models = { student, reflection };
  for (const role of ["student", "reflection"] as const) {
    const resolved = resolveModel(models[role], role);
    if ("spec" in resolved) continue;
    const later = resolved.fix.includes("price")
      ? " A flag cannot hold a price: leave it out, and edit the task afterwards."
      : "";
    refuse({ file: `--${role}` }, resolved.cause, resolved.fix + later);
  }
  return models;
}

async function readData(data: string, { answer }: InitOptions) {
  const table = await readTable(data, { expected: answer === undefined ? ANSWER_NAMES : [answer] });
  if (table.problems.length > 0) throw new InputError(table.problems);
  if (table.rows.length === 0)
    refuse({ file: table.file, line: table.headerLine }, "The file has no rows.", "Add some.");
  return table;
}

/** Writes a task folder for a data file, and loads it. Bad input leaves nothing behind. */
export async function initTask(data: string, options: InitOptions = {}): Promise<NewTask> {
  const models = modelsOf(options);
  const own = options.prompt;
  const ownText =
    own === undefined ? own : await readText({ path: resolve(own), file: printable(own) }, LIMITS.textBytes);
  const table = await readData(data, options);
  const plan = planTask(table, { ...options, prompt: ownText });
  const templates = templatesFor(plan, table.columns, ownText);

  const stem = safeName(basename(data, extname(data)));
  const folder = options.out ?? stem;
  // The name is kept, as messages cite it, unless a task file could take it for a path or a pattern.
  const keepsName =
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._()-]*$/u.test(basename(data)) && basename(data).toLowerCase() !== SCHEMA_FILE;
  const dataName = keepsName ? basename(data) : stem + extname(data);
  const files: NewFile[] = [
    { name: dataName, copyOf: data },
    { name: PROMPT_FILE, ...(own === undefined ? { text: templates.prompt } : { copyOf: own }) },
    { name: SCHEMA_FILE, text: taskFileSchemaText() },
    { name: TASK_FILE, text: taskYaml(plan, templates, { prompt: PROMPT_FILE, data: dataName, ...models }) },
  ];
  const { rows, notes } = await writeFolder(folder, files, () => loadTask(folder, { confined: true })).catch(
    (error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(error.problems.map((problem) => atItsSource(problem, dataName, table.file, own)));
    },
  );

  const { answer, history, inPrompt, inputs, leftOut, metric, warnings } = plan;
  return {
    folder,
    files: files.map(({ name }) => name).toReversed(),
    answer: { column: answer.column.name, why: answer.why },
    inputs: [...inPrompt, ...(history ? [history] : []), ...inputs].map(({ name }) => name),
    leftOut,
    metric: { name: metric.name, why: metric.why },
    labels: metric.labels ?? null,
    ...models,
    rows: { train: rows.train.length, validation: rows.validation.length, test: rows.test.length },
    notes: [...warnings, ...notes],
  };
}

/** The files that a problem names have been taken back, so it is moved to the user's own. */
function atItsSource({ file, line, cause, fix }: Problem, copy: string, data: string, prompt = PROMPT_FILE): Problem {
  if (file === TASK_FILE) return { file: data, cause, fix };
  if (file !== PROMPT_FILE) return { file: file === copy ? data : file, line, cause, fix };
  const withoutVars = fix.replace('give the variable a value under "vars"', "write the value in its place");
  return { file: printable(prompt), line, cause, fix: withoutVars };
}
