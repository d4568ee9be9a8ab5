/** Runs as they really stand. A record alone cannot say: whatever ran it may have died without a word. */
import { sortBy } from "es-toolkit";
import { InputError } from "../src/base/errors.ts";
import { readLedger, usageOf } from "../src/budget/ledger.ts";
import { resultUsage } from "../src/results/result.ts";
import { findRun, isFinished, type RunRecord, type RunStatus } from "../src/run/status.ts";
import { RUNS_PARTITION } from "../src/store/keys.ts";
import type { Backend } from "./backend.ts";
import { oneLine } from "./terminal.ts";

export interface ListedRun {
  runId: string;
  name: string;
  kind: "run" | "drift-check";
  /** `interrupted`: nothing is at work on the run, and it has no recorded ending. */
  status: Exclude<RunStatus, "created"> | "interrupted";
  verdict: string | null;
  costUsd: number;
  createdAt: string;
  endedAt: string | null;
  error: { name: string; message: string } | null;
}

/** Newest first. */
export async function readRuns({ stores }: Backend): Promise<RunRecord[]> {
  const runs = (await stores.records.query<RunRecord>(RUNS_PARTITION)).map(({ value }) => value);
  return sortBy(runs, [(run) => -run.createdAt]);
}

export async function findByPrefix(place: Backend, given: string): Promise<RunRecord> {
  const prefix = given.trim().toLowerCase();
  const runs = await readRuns(place);
  const matches = prefix === "" ? [] : runs.filter(({ runId }) => runId.startsWith(prefix));
  const [run, other] = matches;
  if (run && !other) return run;

  const refuse = (cause: string, fix: string) => new InputError([{ file: `"${oneLine(given)}"`, cause, fix }]);
  if (other) {
    const ids = matches.slice(0, 5).map(({ runId }) => runId);
    const more = matches.length > ids.length ? ", ..." : "";
    throw refuse(`${matches.length} runs start with this (${ids.join(", ")}${more}).`, "Give more of the id.");
  }
  const latest = runs.find(({ name }) => name.toLowerCase() === prefix);
  if (latest) throw refuse("This names a task, not a run.", `Its latest run is ${latest.runId}.`);
  const elsewhere = place.flags === "" ? ", or add --cloud for a run on AWS" : "";
  throw refuse(`There is no such run in ${place.label}.`, `List them with "espo runs${place.flags}"${elsewhere}.`);
}

export async function standingOf(place: Backend, seen: RunRecord): Promise<ListedRun> {
  const { records } = place.stores;
  const live = !isFinished(seen.status) && (await place.isLive(seen));
  const isOpen = ({ status }: RunRecord) => status === "created" || status === "running";
  // It may have ended since its record was read.
  const run = (!live && isOpen(seen) && (await findRun(records, seen.runId))) || seen;
  const recorded = run.status === "created" || run.status === "running" ? "interrupted" : run.status;
  const ending = live || isOpen(run) ? undefined : run;
  return {
    runId: run.runId,
    name: run.name,
    kind: run.kind ?? "run",
    status: live ? "running" : recorded,
    verdict: ending?.verdict ?? null,
    costUsd: ending?.costUsd ?? resultUsage(usageOf(await readLedger(records, run.runId))).costUsd,
    createdAt: new Date(run.createdAt).toISOString(),
    endedAt: ending?.endedAt === undefined ? null : new Date(ending.endedAt).toISOString(),
    error: ending?.error ?? null,
  };
}
