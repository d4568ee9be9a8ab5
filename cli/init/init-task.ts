import { basename, extname, resolve } from "node:path";
import { InputError, type Problem } from "../../src/base/errors.ts";
import { resolveModel } from "../../src/models/settings.ts";
import { LIMITS } from "../../src/task/limits.ts";
import { safeName } from "../../src/task/name.ts";
import { maskControlCharacters, throwInputError } from "../../src/task/problems.ts";
import type { Split } from "../../src/task/task.ts";
import { SCHEMA_FILE, taskFileSchemaText } from "../../src/task-file/json-schema.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { UNFILLED_VARIABLE_FIX } from "../../src/task-file/plan-layout.ts";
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
  /** The column that `split.by` names. */
  splitBy: string | null;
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
    const priceHint = resolved.fix.includes("price")
      ? " A flag cannot hold a price: leave it out, and edit the task afterwards."
      : "";
    throwInputError({ file: `--${role}` }, resolved.cause, resolved.fix + priceHint);
  }
  return models;
}

async function readData(dataPath: string, { answer }: InitOptions) {
  const table = await readTable(dataPath, { expected: answer === undefined ? ANSWER_NAMES : [answer] });
  if (table.problems.length > 0) throw new InputError(table.problems);
  if (table.rows.length === 0)
    throwInputError({ file: table.file, line: table.headerLine }, "The file has no rows.", "Add some.");
  return table;
}

/** Writes a task folder for a data file, and validates it by loading it. Invalid input leaves no files behind. */
export async function initTask(dataPath: string, options: InitOptions = {}): Promise<NewTask> {
  const models = modelsOf(options);
  const promptPath = options.prompt;
  const promptText =
    promptPath === undefined
      ? promptPath
      : await readText({ path: resolve(promptPath), file: maskControlCharacters(promptPath) }, LIMITS.textBytes);
  const table = await readData(dataPath, options);
  const plan = planTask(table, { ...options, prompt: promptText });
  const templates = templatesFor(plan, table.columns, promptText);

  const stem = safeName(basename(dataPath, extname(dataPath)));
  const folder = options.out ?? stem;
  // Keep the data file's name, which messages quote, unless the task file would read it as a path or a pattern.
  const keepsName =
    /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._()-]*$/u.test(basename(dataPath)) &&
    basename(dataPath).toLowerCase() !== SCHEMA_FILE;
  const dataName = keepsName ? basename(dataPath) : stem + extname(dataPath);
  const files: NewFile[] = [
    { name: dataName, copyOf: dataPath },
    { name: PROMPT_FILE, ...(promptPath === undefined ? { text: templates.prompt } : { copyOf: promptPath }) },
    { name: SCHEMA_FILE, text: taskFileSchemaText() },
    { name: TASK_FILE, text: taskYaml(plan, templates, { prompt: PROMPT_FILE, data: dataName, ...models }) },
  ];
  const { rows, notes } = await writeFolder(folder, files, () => loadTask(folder, { confined: true })).catch(
    (error: unknown) => {
      if (!(error instanceof InputError)) throw error;
      throw new InputError(error.problems.map((problem) => relocateProblem(problem, dataName, table.file, promptPath)));
    },
  );

  const { answer, history, inPrompt, inputs, leftOut, metric, warnings } = plan;
  return {
    folder,
    files: files.map(({ name }) => name).toReversed(),
    answer: { column: answer.column.name, why: answer.why },
    inputs: [...inPrompt, ...(history ? [history] : []), ...inputs].map(({ name }) => name),
    splitBy: plan.splitBy?.name ?? null,
    leftOut,
    metric: { name: metric.name, why: metric.why },
    labels: metric.labels ?? null,
    ...models,
    rows: { train: rows.train.length, validation: rows.validation.length, test: rows.test.length },
    notes: [...warnings, ...notes],
  };
}

/** Points a problem at the user's original file, because the generated files that it names have been deleted. */
function relocateProblem(
  { file, line, cause, fix }: Problem,
  dataCopyName: string,
  dataPath: string,
  prompt = PROMPT_FILE,
): Problem {
  if (file === TASK_FILE) return { file: dataPath, cause, fix };
  if (file !== PROMPT_FILE) return { file: file === dataCopyName ? dataPath : file, line, cause, fix };
  // Replace the advice to use "vars", because `espo init` has no flag for them.
  const withoutVars = fix.replace(UNFILLED_VARIABLE_FIX, "Name a column, or write the value in its place.");
  return { file: maskControlCharacters(prompt), line, cause, fix: withoutVars };
}
