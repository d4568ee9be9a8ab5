/** The two ends of a Distributed Map, which hides its children's errors from the parent. */
import { OutOfTime, RunError } from "../base/errors.ts";
import { runPath } from "../store/keys.ts";
import type { Run } from "./run.ts";
import type { Work } from "./state-handler.ts";

export async function writeItems(run: Run, name: string, items: unknown[], workers: number): Promise<Work> {
  const file = runPath(run.ref.runId, `maps/${run.ref.attempt}/${name}.json`);
  if (items.length > 0) await run.ports.files.write(file, JSON.stringify(items));
  return { count: items.length, workers, file };
}

/** Records what the worker cannot get past, and returns normally. After one failure, the other workers do nothing. */
export async function asWorker(run: Run, work: () => Promise<void>): Promise<void> {
  const failure = `failure#${run.ref.attempt}` as const;
  if (await run.find(failure)) return;
  try {
    await work();
  } catch (error) {
    if (error instanceof OutOfTime || run.ports.signal.aborted || !(error instanceof Error)) throw error;
    await run.record(failure, { name: error.name, message: error.message });
  }
}

export async function raiseWorkerFailure(run: Run): Promise<void> {
  const failure = await run.find(`failure#${run.ref.attempt}`);
  if (failure) throw Object.assign(new RunError(failure.message), { name: failure.name });
}
