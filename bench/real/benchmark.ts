/** Runs the real-model benchmark on all tasks side by side, and writes the results. */
import { join } from "node:path";
import { terminalSafe } from "../../cli/terminal.ts";
import { openLaptopStores } from "../../src/store/laptop.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { gepaPython } from "../gepa-python.ts";
import { compareWithGepa } from "./compare-with-gepa.ts";
import type { BenchmarkEnvironment } from "./environment.ts";
import { finishAll } from "./finish-all.ts";
import type { RealOptions } from "./options.ts";
import { withReplyFiles } from "./reply-files.ts";
import { writeResult } from "./result.ts";
import { writeSummary } from "./summary.ts";
import { taskNamed } from "./task-list.ts";
import { prepareTask } from "./tasks.ts";

/** Returns the summary. Writes each task's result as soon as that task ends, so an interruption does not lose it. */
export async function runBenchmark(options: RealOptions, environment: BenchmarkEnvironment): Promise<string> {
  const { out, results = join(out, "results") } = options;
  const { signal, say } = environment;
  const { records, files, close } = openLaptopStores(out);
  const models = withReplyFiles(environment.models, files);

  async function runTask(loaded: LoadedTask) {
    try {
      const result = await compareWithGepa(loaded, options.seeds, { ...environment, models, records, out });
      say(`${result.task}: wrote ${await writeResult(results, result)}`);
    } catch (error) {
      // The other tasks may run for hours before this error ends the command.
      if (!signal.aborted) say(`${loaded.task.name} failed: ${terminalSafe((error as Error).message)}`);
      throw error;
    }
  }

  try {
    // Install gepa and download the rows first, so that a failure there comes before hours of model calls.
    await gepaPython();
    const tasks = await Promise.all(
      options.tasks
        .map(taskNamed)
        .map((task) => prepareTask(task, { ...options, rows: options.rows ?? task.rows }, signal)),
    );
    await finishAll(tasks.map(runTask));
    return await writeSummary(results);
  } finally {
    close();
  }
}
