/**
 * Executes a "comparison run": one optimizer with one seed, within `espo compare`. It uses the normal workflow, with no
 * test rows. It has a separate store, so it cannot change the task's versions, and its ledger shows what it would cost
 * alone. It forwards its model requests to the parent comparison, which answers them from stored replies or pays for
 * them under the user's cap.
 */
import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { RunError } from "../../src/base/errors.ts";
import { hashOf } from "../../src/base/hash.ts";
import { changeLedger } from "../../src/budget/ledger.ts";
import { readRunReplies } from "../../src/budget/replies.ts";
import { addUsage, NO_USAGE, type Usage } from "../../src/budget/usage.ts";
import { type Caller, type CallModel, openCaller } from "../../src/calls/caller.ts";
import { createRun } from "../../src/lifecycle/create-run.ts";
import { runOf } from "../../src/lifecycle/open-run.ts";
import { quoteShort } from "../../src/metrics/text.ts";
import { ModelError, UnusableModel } from "../../src/models/model.ts";
import type { Models } from "../../src/models/port.ts";
import { concernLines } from "../../src/report/concern-lines.ts";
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

export interface FinishedComparisonRun extends ComparisonRun, Pick<FinishedResult, "status" | "candidates" | "notes"> {
  /** The id of the winning candidate. */
  winner: string;
  usage: Usage;
}

/** Each finished comparison run is stored under a `search#` key. */
type Facts = Record<`search#${string}`, FinishedComparisonRun>;

function taskOf(
  { snapshot: { task }, shares }: ComparisonPlan,
  loaded: LoadedTask,
  comparisonRun: ComparisonRun,
): LoadedTask {
  const limits = { maxCostUsd: shares.each.usd, maxCalls: task.maxCalls && shares.each.calls };
  return withoutTest(loaded, { ...task, ...comparisonRun, ...limits, reuseRepliesDays: 0 });
}

/** Returns a `Models` port that forwards every request to the comparison's `callModel`. */
function forwardingModels(callModel: CallModel): Models {
  return {
    preflight: async () => [],
    // Every call is charged as "student", because only the total of the comparison's ledger is read.
    send: (request) =>
      callModel(request, "student").catch((error: unknown) => {
        // Rethrow a RunError, such as an outage, as a ModelError, which counts as not billed. The parent comparison has
        // already been charged for the failed calls, and they must not also use up this run's share of the cap.
        throw error instanceof RunError && !(error instanceof ModelError) ? new ModelError(error.message) : error;
      }),
  };
}

/**
 * Wraps `invokeState` so that the comparison pays for every model call. Handlers that run at once share one lease.
 * With a lease each, two could wait forever near the cap: one for the run's money, and one for the comparison's. The
 * lease ends with the last of them, so a killed process is charged only for the calls that they had in flight.
 */
function chargeToComparison(
  comparison: Run,
  { shares }: ComparisonPlan,
  invokeState: typeof runState,
): typeof runState {
  const { ref, ports, snapshot } = comparison;
  const task = { ...snapshot.task, maxCostUsd: shares.all.usd, maxCalls: Math.floor(shares.all.calls) };
  const payingRun = runOf(ref, ports, { ...snapshot, task });
  // The "report" purpose is chosen because it can reuse earlier runs' replies and spend the whole cap. That cap is
  // `shares.all`, which already leaves out the money for the test.
  const options = { purpose: "report", expectedCalls: task.concurrency } as const;
  let shared: { caller: Promise<Caller>; handlers: number } | undefined;
  return async (event, runPorts) => {
    shared ??= { caller: openCaller(payingRun, options), handlers: 0 };
    const own = shared;
    own.handlers++;
    try {
      return await invokeState(event, { ...runPorts, models: forwardingModels((await own.caller).callModel) });
    } finally {
      if (--own.handlers === 0) {
        shared = undefined;
        await (await own.caller).settle();
      }
    }
  };
}

/** What the run would have used if it had shared no replies with other runs. */
async function usageAlone(records: Records, runId: string): Promise<Usage> {
  return (await readRunReplies(records, runId)).reduce((sum, { paid }) => addUsage(sum, paid?.usage ?? {}), NO_USAGE);
}

async function runToCompletion(ports: Ports, loaded: LoadedTask, invokeState: typeof runState) {
  const run = await createRun(ports, loaded, ports.now());
  if (!isFinished(run.status)) {
    // Reset the ledger to the cost of the stored replies, so that calls lost in an interruption cost this run nothing.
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
  const { serious, minor } = concernLines(result, quoteShort);
  return {
    status,
    candidates,
    notes: [...serious, ...minor, ...notes],
    winner: winner.id,
    usage: await usageAlone(ports.records, run.runId),
  };
}

/** Executes or resumes one comparison run, or returns its stored result. */
export async function executeComparisonRun(
  comparison: Run,
  { plan, loaded, laptop }: { plan: ComparisonPlan; loaded: LoadedTask; laptop: LaptopOptions },
  comparisonRun: ComparisonRun,
): Promise<FinishedComparisonRun> {
  const key = hashOf(comparisonRun);
  const folder = internalPath(laptop.home, "searches", `${plan.id}-${key.slice(0, 8)}`);
  const label = `${plan.comparisonRuns.indexOf(comparisonRun) + 1}/${plan.comparisonRuns.length} ${comparisonRun.optimizer.name}`;
  const { ports } = comparison;
  const report: Ports["report"] = (event) => {
    if (event.type === "phase") ports.report({ ...event, phase: `${label}: ${event.phase}` });
    // Drop "spent" events, because the comparison's own caller reports what is really spent.
    else if (event.type !== "spent") ports.report(event);
  };

  const finished = await comparison.withFacts<Facts>().once(`search#${key}`, async () => {
    const stores = openLaptopStores(folder);
    try {
      const invokeState = chargeToComparison(comparison, plan, laptop.invokeState ?? runState);
      const result = await runToCompletion(
        { ...ports, ...stores, report },
        taskOf(plan, loaded, comparisonRun),
        invokeState,
      );
      return { ...comparisonRun, ...result };
    } finally {
      stores.close();
    }
  });
  // Ignore errors: Windows may keep the database open a little longer, and a leftover folder does no harm.
  await rm(folder, { recursive: true, force: true }).catch(() => {});
  return finished;
}
