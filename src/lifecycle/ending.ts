/** Every way that a run ends leaves its status, its result.json and a ledger that no worker can draw on. */

import { changeLedger, reclaimLeases } from "../budget/ledger.ts";
import type { CheckResult } from "../drift/result.ts";
import { resultBase } from "../results/assemble.ts";
import type { EndedResult, Result } from "../results/result.ts";
import type { RunRef } from "../run/ports.ts";
import { findSnapshot } from "../run/snapshot.ts";
import { findRun, isFinished, type RunRecord, statusKey } from "../run/status.ts";
import { refuseNewerFormat } from "../store/format.ts";
import { resultsPath } from "../store/keys.ts";
import type { Files, Stores } from "../store/ports.ts";
import { updateRecord } from "../store/update.ts";

export async function closeLedger({ records }: Stores, { runId, attempt }: RunRef, now: number): Promise<void> {
  await changeLedger(records, runId, (ledger) =>
    ledger.attempt === attempt ? { ...ledger, attempt: null } : undefined,
  );
  await reclaimLeases(records, runId, now);
}

/** The status comes last, so whoever sees it finds the files. */
export async function publishResult(
  { records, files }: Stores,
  result: Result | CheckResult,
  now: number,
): Promise<void> {
  await files.write(`${resultsPath(result.name, result.runId)}result.json`, `${JSON.stringify(result, null, 2)}\n`);
  const ending = result.verdict === null ? { error: result.error } : { verdict: result.verdict };
  await updateRecord<RunRecord>(
    records,
    statusKey(result.runId),
    (run) => run && { ...run, ...ending, status: result.status, endedAt: now, costUsd: result.usage.costUsd },
  );
}

export async function readResult(
  files: Files,
  { name, runId }: Pick<RunRecord, "name" | "runId">,
): Promise<Result | undefined> {
  const text = await files.read(`${resultsPath(name, runId)}result.json`);
  if (text === undefined) return undefined;
  const result = JSON.parse(text) as Result;
  refuseNewerFormat(result.formatVersion, `The result of run ${runId}`);
  return result;
}

/** Does nothing to a run that has finished, whose attempt has already ended, or that a later attempt has taken over. */
export async function endEarly(
  stores: Stores,
  ref: RunRef,
  ending: Pick<EndedResult, "status" | "error">,
  now: number,
): Promise<void> {
  const [run, snapshot] = await Promise.all([
    findRun(stores.records, ref.runId),
    findSnapshot(stores.files, ref.runId),
  ]);
  if (!run || !snapshot || isFinished(run.status)) return;
  if (run.status === "running" ? run.attempt !== ref.attempt : run.attempt === ref.attempt) return;
  await closeLedger(stores, ref, now);
  await publishResult(
    stores,
    { ...(await resultBase(stores.records, ref.runId, snapshot)), ...ending, kind: run.kind, verdict: null },
    now,
  );
}
