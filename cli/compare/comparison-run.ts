/**
 * One optimizer and seed, run by the ordinary workflow in a store of its own, with no test rows. So it can touch none of
 * the task's versions, and its ledger holds what it would pay alone. Only its requests leave that store: the comparison
 * answers them from stored replies, or pays for them under the one real cap.
 */
import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { RunError } from "../../src/base/errors.ts";
import { hashOf } from "../../src/base/hash.ts";
import { changeLedger } from "../../src/budget/ledger.ts";
import { ownReplies } from "../../src/budget/replies.ts";
import { addUsage, NO_USAGE, type Usage } from "../../src/budget/usage.ts";
import { type CallModel, withCaller } from "../../src/calls/caller.ts";
import { createRun } from "../../src/lifecycle/create-run.ts";
import { runOf } from "../../src/lifecycle/open-run.ts";
import { ModelError, UnusableModel } from "../../src/models/model.ts";
import type { Models } from "../../src/models/port.ts";
import type { FinishedResult } from "../../src/results/result.ts";
import { readResult } from "../../src/results/result-file.ts";
import type { Ports } from "../../src/run/ports.ts";
import type { Run } from "../../src/run/run.ts";
import { isFinished } from "../../src/run/status.ts";
import { runState } from "../../src/states/index.ts";
import { internalPath } from "../../src/store/home.ts";
import { openLaptopStores } from "../../src/store/laptop.ts";
import type { Records } from "../../src/store/ports.ts";
import type { LoadedTask } from "../../src/task/task.ts";
import { executeAttempt, type LaptopOptions } from "../laptop.ts";
import type { ComparisonRun } from "./entries.ts";
import { type ComparisonPlan, withoutTest } from "./plan.ts";

export interface Searched extends ComparisonRun, Pick<FinishedResult, "status" | "candidates" | "notes"> {
  winner: string;
  usage: Usage;
}

type Facts = Record<`search#${string}`, Searched>;

function taskOf({ snapshot: { task }, shares }: ComparisonPlan, loaded: LoadedTask, search: ComparisonRun): LoadedTask {
  const limits = { maxCostUsd: shares.each.usd, maxCalls: task.maxCalls && shares.each.calls };
  return withoutTest(loaded, { ...task, ...search, ...limits, reuseRepliesDays: 0 });
}

function modelsBehind(ask: CallModel): Models {
  return {
    preflight: async () => [],
    // The comparison's ledger is read only as a total, so any role will do.
    send: (request) =>
      ask(request, "student").catch((error: unknown) => {
        // That ledger has been charged for an outage. The search's must not be, or it would seem to reach its share.
        throw error instanceof RunError && !(error instanceof ModelError) ? new ModelError(error.message) : error;
      }),
  };
}

/** Each step leases anew, so that a killed process is charged only for what that step had in flight. */
function payingSteps(comparison: Run, { shares }: ComparisonPlan, invokeState: typeof runState): typeof runState {
  const { ref, ports, snapshot } = comparison;
  const task = { ...snapshot.task, maxCostUsd: shares.all.usd, maxCalls: Math.floor(shares.all.calls) };
  const payer = runOf(ref, ports, { ...snapshot, task });
  // This purpose reuses stored replies and keeps nothing back: the test's part is already off the cap.
  const options = { purpose: "report", expectedCalls: task.concurrency } as const;
  return (event, own) => withCaller(payer, options, (ask) => invokeState(event, { ...own, models: modelsBehind(ask) }));
}

async function usageAlone(records: Records, runId: string): Promise<Usage> {
  return (await ownReplies(records, runId)).reduce((sum, { paid }) => addUsage(sum, paid?.usage ?? {}), NO_USAGE);
}

async function searchIn(ports: Ports, loaded: LoadedTask, invokeState: typeof runState) {
  const run = await createRun(ports, loaded, ports.now());
  if (!isFinished(run.status)) {
    // The calls that an interruption lost are the comparison's loss, and not this optimizer's.
    const settled = await usageAlone(ports.records, run.runId);
    await changeLedger(ports.records, run.runId, () => ({ attempt: null, settled, leases: {} }));
    await executeAttempt({ runId: run.runId, attempt: randomUUID() }, ports, invokeState);
  }
  ports.signal.throwIfAborted();
  const result = await readResult(ports.files, run);
  if (!result) throw new RunError(`${loaded.task.optimizer.name} left no result.`);
  if (result.verdict === null)
    throw new (result.error.name === "UnusableModel" ? UnusableModel : RunError)(result.error.message);
  const { status, candidates, notes, winner } = result;
  return { status, candidates, notes, winner: winner.id, usage: await usageAlone(ports.records, run.runId) };
}

export async function runSearch(
  comparison: Run,
  { plan, loaded, laptop }: { plan: ComparisonPlan; loaded: LoadedTask; laptop: LaptopOptions },
  search: ComparisonRun,
): Promise<Searched> {
  const key = hashOf(search);
  const folder = internalPath(laptop.home, "searches", `${plan.id}-${key.slice(0, 8)}`);
  const place = `${plan.searches.indexOf(search) + 1}/${plan.searches.length} ${search.optimizer.name}`;
  const { ports } = comparison;
  const report: Ports["report"] = (event) => {
    if (event.type === "phase") ports.report({ ...event, phase: `${place}: ${event.phase}` });
    // Real spending is reported by the comparison's own caller.
    else if (event.type !== "spent") ports.report(event);
  };

  const searched = await comparison.withFacts<Facts>().once(`search#${key}`, async () => {
    const stores = openLaptopStores(folder);
    try {
      const invokeState = payingSteps(comparison, plan, laptop.invokeState ?? runState);
      const found = await searchIn({ ...ports, ...stores, report }, taskOf(plan, loaded, search), invokeState);
      return { ...search, ...found };
    } finally {
      stores.close();
    }
  });
  // Windows may hold the database open a little longer, and a folder left behind does no harm.
  await rm(folder, { recursive: true, force: true }).catch(() => {});
  return searched;
}
