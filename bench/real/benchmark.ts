import { setTimeout as delay } from "node:timers/promises";
import { waitOutOllamaQueue } from "../../cli/ollama-queue.ts";
import type { CallModel } from "../../src/calls/caller.ts";
import { callOptions, withRetries } from "../../src/calls/retry.ts";
import type { Models } from "../../src/models/port.ts";
import { openLaptopStores } from "../../src/store/laptop.ts";
import type { Records } from "../../src/store/ports.ts";
import { gepaPython } from "../gepa-python.ts";
import { type Arena, duel } from "./duel.ts";
import { keepingReplies } from "./kept-replies.ts";
import type { RealOptions } from "./options.ts";
import { plot } from "./plot.ts";
import { describe } from "./tables.ts";
import { prepareTask } from "./tasks.ts";

/** As patient with a server as an espo run is. */
function askerOf(models: Models, records: Records, signal: AbortSignal): CallModel {
  const sleep = (ms: number) => delay(ms, undefined, { signal });
  const ports = { records, signal, sleep, now: Date.now, deadline: Number.POSITIVE_INFINITY, report() {} };
  const queued = waitOutOllamaQueue(models);
  return (request) => withRetries(ports, request.spec, () => queued.send(request, callOptions(ports, request.spec)));
}

/** Returns the tables. Each task's files are written when it is done, so that a stop loses none. */
export async function runBenchmark(options: RealOptions, arena: Arena): Promise<string> {
  const { records, files, close } = openLaptopStores(options.out);
  try {
    // Whatever can fail at once does so before hours of calls.
    await gepaPython();
    const tasks = await Promise.all(options.tasks.map((name) => prepareTask(name, options, arena.signal)));

    const models = keepingReplies(arena.models, files);
    const ask = askerOf(models, records, arena.signal);
    const printed: string[] = [];
    for (const loaded of tasks) {
      const done = await duel(loaded, options.seeds, { ...arena, models }, ask);
      const base = `results/${done.task}-${done.optimizer.name}-${Object.values(done.rows).join("-")}`;
      const tables = `${describe(done)}\n`;
      await files.write(`${base}.json`, `${JSON.stringify(done)}\n`);
      await files.write(`${base}.md`, tables);
      await files.write(`${base}.svg`, plot(done));
      printed.push(`${tables}\nThe tables, the plot and every prompt are in ${files.locate(base)}.*\n`);
    }
    return printed.join("\n");
  } finally {
    close();
  }
}
