/** Runs the real-model benchmark on each task, and writes the results. */
import { openLaptopStores } from "../../src/store/laptop.ts";
import { gepaPython } from "../gepa-python.ts";
import { compareWithGepa } from "./compare-with-gepa.ts";
import type { BenchmarkEnvironment } from "./environment.ts";
import type { RealOptions } from "./options.ts";
import { plotWinners } from "./plot.ts";
import { withReplyFiles } from "./reply-files.ts";
import { benchmarkTables } from "./tables.ts";
import { prepareRealTask } from "./tasks.ts";

/** Returns the tables. Writes each task's files as soon as that task ends, so an interruption does not lose them. */
export async function runBenchmark(options: RealOptions, environment: BenchmarkEnvironment): Promise<string> {
  const { records, files, close } = openLaptopStores(options.out);
  try {
    // Install gepa and download the rows first, so that a failure there comes before hours of model calls.
    await gepaPython();
    const tasks = await Promise.all(options.tasks.map((name) => prepareRealTask(name, options, environment.signal)));

    const models = withReplyFiles(environment.models, files);
    const printed: string[] = [];
    for (const loaded of tasks) {
      const result = await compareWithGepa(loaded, options.seeds, {
        ...environment,
        models,
        records,
        out: options.out,
      });
      const basePath = `results/${result.task}-${result.optimizer.name}-${Object.values(result.rows).join("-")}`;
      const tables = `${benchmarkTables(result)}\n`;
      await files.write(`${basePath}.json`, `${JSON.stringify(result)}\n`);
      await files.write(`${basePath}.md`, tables);
      await files.write(`${basePath}.svg`, plotWinners(result));
      printed.push(`${tables}\nThe tables, the plot and every prompt are in ${files.locate(basePath)}.*\n`);
    }
    return printed.join("\n");
  } finally {
    close();
  }
}
