/** Runs the real-model benchmark on each task, and writes the results. */
import { setTimeout as delay } from "node:timers/promises";
import { withOllamaQueue } from "../../cli/ollama-queue.ts";
import type { CallModel } from "../../src/calls/caller.ts";
import { callOptions, withRetries } from "../../src/calls/retry.ts";
import type { Models } from "../../src/models/port.ts";
import { openLaptopStores } from "../../src/store/laptop.ts";
import type { Records } from "../../src/store/ports.ts";
import { gepaPython } from "../gepa-python.ts";
import { type BenchmarkEnvironment, compareWithGepa } from "./compare-with-gepa.ts";
import type { RealOptions } from "./options.ts";
import { plotWinners } from "./plot.ts";
import { withReplyFiles } from "./reply-files.ts";
import { benchmarkTables } from "./tables.ts";
import { prepareRealTask } from "./tasks.ts";

/** Returns a `CallModel` that retries and waits for a busy server as an espo run does. */
function retryingCaller(models: Models, records: Records, signal: AbortSignal): CallModel {
  const sleep = (ms: number) => delay(ms, undefined, { signal });
  const ports = { records, signal, sleep, now: Date.now, deadline: Number.POSITIVE_INFINITY, report() {} };
  const queued = withOllamaQueue(models);
  return (request) => withRetries(ports, request.spec, () => queued.send(request, callOptions(ports, request.spec)));
}

/** Returns the tables. Writes each task's files as soon as that task ends, so an interruption does not lose them. */
export async function runBenchmark(options: RealOptions, environment: BenchmarkEnvironment): Promise<string> {
  const { records, files, close } = openLaptopStores(options.out);
  try {
    // Install gepa and download the rows first, so that a failure there comes before hours of model calls.
    await gepaPython();
    const tasks = await Promise.all(options.tasks.map((name) => prepareRealTask(name, options, environment.signal)));

    const models = withReplyFiles(environment.models, files);
    const callModel = retryingCaller(models, records, environment.signal);
    const printed: string[] = [];
    for (const loaded of tasks) {
      const result = await compareWithGepa(loaded, options.seeds, { ...environment, models }, callModel);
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
