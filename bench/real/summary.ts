/** Writes the table and the plot for the results in a folder. */
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { compact, isEqual, pick } from "es-toolkit";
import { InputError } from "../../src/base/errors.ts";
import { plotWinners } from "./plot.ts";
import { type BenchmarkResult, type Results, readResult } from "./result.ts";
import { summaryTable } from "./table.ts";
import { TASK_NAMES } from "./task-list.ts";

const settingsOf = (result: BenchmarkResult) => pick(result, ["optimizer", "student", "reflection"]);

async function readResults(folder: string): Promise<Results> {
  const [first, ...others] = compact(await Promise.all(TASK_NAMES.map((task) => readResult(folder, task))));
  if (!first) throw new InputError([{ file: folder, cause: "There is no result here.", fix: "Run a task first." }]);
  const different = others.find((other) => !isEqual(settingsOf(other), settingsOf(first)));
  if (different) {
    const cause = `${first.task} and ${different.task} ran with different models or optimizers, so they have no mean.`;
    throw new InputError([{ file: folder, cause, fix: "Move one of the two results, and run the summary command." }]);
  }
  return [first, ...others];
}

/** Returns the text to print. */
export async function writeSummary(folder: string): Promise<string> {
  const results = await readResults(folder);
  const table = `${summaryTable(results)}\n`;
  await writeFile(join(folder, "summary.md"), table);
  await writeFile(join(folder, "summary.svg"), plotWinners(results));
  return `${table}\nThe table, the plot and every prompt are in ${folder}\n`;
}
