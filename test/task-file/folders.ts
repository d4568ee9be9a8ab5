import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { describeProblem, InputError } from "../../src/base/errors.ts";
import { loadTask } from "../../src/task-file/load-task.ts";

export function folderOf(files, name = "routing") {
  const root = mkdtempSync(join(tmpdir(), "espo-task-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [file, content] of Object.entries(files)) {
    const path = join(root, name, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  return join(root, name);
}

export const LABELS = ["billing", "bug", "sales"];

export const tickets = (count, from = 0) =>
  Array.from({ length: count }, (_, index) => [`Ticket ${from + index}`, LABELS[(from + index) % 3]]);

export const csv = (rows, header = "text,answer") => `${[header, ...rows.map((row) => row.join(","))].join("\n")}\n`;

/** Writes a valid task. `yaml` starts at line 1 of the task file, and its keys replace the default ones. */
export function taskOf(yaml = "", files = {}, name = undefined) {
  const defaults = ["prompt: prompt.md", "data: rows.csv", "student: ollama/gemma3"].filter(
    (line) => !new RegExp(`^${line.split(":")[0]}:`, "m").test(yaml),
  );
  const task = {
    "espo.yaml": [yaml, ...defaults].join("\n"),
    "prompt.md": "Route it.\n",
    "rows.csv": csv(tickets(30)),
  };
  return folderOf({ ...task, ...files }, name);
}

export const load = (yaml, files, options) => loadTask(taskOf(yaml, files), options);

export const allRows = ({ rows }) => [...rows.train, ...rows.validation, ...rows.test];

export const rowWith = (loaded, text) => allRows(loaded).find((row) => row.values.text === text);

export async function inputErrorOf(loading) {
  const error = await loading.then(
    () => new Error("Expected an InputError, but loading succeeded."),
    (thrown) => thrown,
  );
  if (!(error instanceof InputError)) throw error;
  return error;
}

/** Each problem as the user reads it. */
export const problemsOf = async (loading) => (await inputErrorOf(loading)).problems.map(describeProblem);
