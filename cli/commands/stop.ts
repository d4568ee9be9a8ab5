import { dollars } from "../../src/base/format.ts";
import { findOpenBatch } from "../../src/batch/batch-records.ts";
import type { Backend } from "../backend.ts";
import { findByPrefix, standingOf } from "../run-list.ts";
import { oneLine, printJson } from "../terminal.ts";

async function batchLeft({ stores }: Backend, runId: string): Promise<string> {
  const order = await findOpenBatch(stores.records, runId);
  return order
    ? ` Its batch ${order.id ?? "of unknown id"} may still be running. Cancel it in the Claude Console.`
    : "";
}

/** A run that has already ended is no error: the user has what they asked for. */
export async function stopCommand(place: Backend, id: string, { json }: { json?: boolean }): Promise<void> {
  const record = await findByPrefix(place, id);
  const before = await standingOf(place, record);
  const wasOpen = before.status === "running" || before.status === "interrupted";
  if (wasOpen) await place.stop(record);
  else await place.stopBatch?.(record);
  const run = await standingOf(place, await findByPrefix(place, record.runId));

  if (json) return printJson(run);
  const title = `${run.runId} of ${run.name}`;
  let text = `Run ${title} had already ended (${run.status}).`;
  if (run.status === "running") text = `Run ${title} was stopped, but has been started again.`;
  else if (wasOpen && (run.status === "stopped" || run.status === "interrupted"))
    text = `Stopped run ${title}, after ${dollars(run.costUsd)}.${run.kind === "run" ? " The command that started it resumes it." : ""}`;
  if (!wasOpen && !place.stopBatch) text += await batchLeft(place, record.runId);
  process.stdout.write(`${oneLine(text)}\n`);
}
