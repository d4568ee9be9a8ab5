/** Runs a task's metric modules in threads, where one that loops for ever can be ended. No Lambda imports this. */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { InputError, RunError } from "../base/errors.ts";
import { hashOf } from "../base/hash.ts";
import { type CustomMetrics, customName, type MetricInput } from "../metrics/custom.ts";
import { customMetricsOf } from "../metrics/metrics.ts";
import type { CustomSpec } from "../metrics/outside.ts";
import type { LoadedTask } from "../task/task.ts";

/** A thread takes one reply at a time, so a hang is blamed on the right row. */
const MAX_THREADS = 4;
const MIN_LOAD_SECONDS = 30;

/** Text, so that it runs the same from the sources and from the built package. A message with no input only loads. */
const THREAD = `
const { parentPort, workerData } = require("node:worker_threads");
parentPort.on("message", async ({ input }) => {
  try {
    const exports = await import(workerData);
    const score = [exports.default, exports.score, exports.default?.score].find((it) => typeof it === "function");
    if (!score) throw "it exports no function. Write: export default function score({ answer, expected }) { ... }";
    parentPort.postMessage({ value: input && (await score(input)) });
  } catch (error) {
    parentPort.postMessage({ error: error instanceof Error ? "it threw " + error : String(error) });
  }
});`;

async function exchange(thread: Worker, input: MetricInput | undefined, seconds: number, signal: AbortSignal) {
  const over = new AbortController();
  const timer = setTimeout(() => over.abort(new Error(`it did not finish in ${seconds} s`)), seconds * 1000);
  const onExit = () => over.abort(new Error("it ended its thread"));
  const onAbort = () => over.abort(signal.reason);
  thread.once("exit", onExit);
  signal.addEventListener("abort", onAbort);
  try {
    signal.throwIfAborted();
    thread.postMessage({ input });
    const [{ value, error }] = await once(thread, "message", { signal: over.signal });
    if (error !== undefined) throw new Error(error);
    return value as unknown;
  } catch (error) {
    void thread.terminate();
    throw over.signal.aborted ? over.signal.reason : error;
  } finally {
    clearTimeout(timer);
    thread.off("exit", onExit);
    signal.removeEventListener("abort", onAbort);
  }
}

/** The port for a laptop. Close it when the run ends. */
export function openModuleRunner({ task, modules = {} }: LoadedTask): CustomMetrics & { close(): void } {
  if (customMetricsOf(task.metric).some(({ name }) => name === "function")) {
    const cause = '"metric.function" names a Lambda function, which only the cloud can call.';
    throw new InputError([{ file: "espo.yaml", cause, fix: "Add --cloud, or use metric: { module: score.mjs }." }]);
  }
  const limit = pLimit(MAX_THREADS);
  const idle = new Map<Worker, string>();
  const all = new Set<Worker>();

  async function start(spec: CustomSpec, signal: AbortSignal): Promise<Worker> {
    const path = modules[customName(spec)] ?? "";
    const content = await readFile(path, "base64").catch(() => undefined);
    if (spec.name !== "module" || content === undefined || hashOf(content) !== spec.digest) {
      throw new RunError(`${customName(spec)} changed during the run. Run the task again, to start afresh with it.`);
    }
    const thread = new Worker(THREAD, { eval: true, workerData: pathToFileURL(path).href, stdout: true, execArgv: [] });
    // Standard output may be holding a JSON document.
    thread.stdout.on("data", (chunk) => process.stderr.write(chunk));
    const forget = () => idle.delete(thread);
    all.add(thread.on("error", forget).on("exit", forget));
    await exchange(thread, undefined, Math.max(spec.timeoutSeconds, MIN_LOAD_SECONDS), signal);
    return thread;
  }

  const run = (spec: CustomSpec, input: MetricInput | undefined, signal: AbortSignal) =>
    limit(async () => {
      const thread = [...idle].find(([, name]) => name === customName(spec))?.[0] ?? (await start(spec, signal));
      idle.delete(thread);
      const value = input && (await exchange(thread, input, spec.timeoutSeconds, signal));
      idle.set(thread, customName(spec));
      return value;
    });

  return {
    call: run,
    async preflight(spec, signal) {
      await run(spec, undefined, signal).catch((error: Error) => {
        signal.throwIfAborted();
        throw error instanceof RunError
          ? error
          : new RunError(`${customName(spec)} cannot be loaded: ${error.message}`);
      });
    },
    close() {
      for (const thread of all) void thread.terminate();
    },
  };
}
