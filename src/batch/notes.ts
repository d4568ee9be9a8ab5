import { sumBy } from "es-toolkit";
import { count } from "../base/format.ts";
import type { Run } from "../run/run.ts";
import { readBatchRecords } from "./batch-records.ts";

export const BATCH_IGNORED = '"batch" applies to espo run alone. These calls are made one by one, at the normal price.';

export async function batchNotes(run: Run, studentCalls: number): Promise<string[]> {
  if (!run.task.batch) return [];
  const directCalls = studentCalls - sumBy(await readBatchRecords(run), (batch) => batch.answered ?? 0);
  if (directCalls <= 0) return [];
  const summary = `Made ${count(directCalls, "student call")} outside batches, at the normal price.`;
  const findsDemos = run.snapshot.costs.added !== undefined;
  const reason = findsDemos
    ? "Demos are found a few rows at a time, which is too few for a batch."
    : "Batches failed to answer them, or the cap left room only for small batches. A lower maxTokens allows larger ones.";
  return [`${summary} ${reason}`];
}
