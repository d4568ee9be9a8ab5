import { sumBy } from "es-toolkit";
import { count } from "../base/format.ts";
import type { Run } from "../run/run.ts";
import { readBatchRecords } from "./batch-records.ts";

export const BATCH_IGNORED = '"batch" applies to espo run alone. These calls are made one by one, at the normal price.';

export async function batchNotes(run: Run, studentCalls: number): Promise<string[]> {
  if (!run.task.batch) return [];
  const direct = studentCalls - sumBy(await readBatchRecords(run), (order) => order.answered ?? 0);
  if (direct <= 0) return [];
  const made = `Made ${count(direct, "student call")} outside batches, at the normal price.`;
  const findsDemos = run.snapshot.costs.added !== undefined;
  const why = findsDemos
    ? "Demos are found a few rows at a time, which no batch suits."
    : "Batches failed to answer them, or the cap left room only for small batches, which a lower maxTokens mends.";
  return [`${made} ${why}`];
}
