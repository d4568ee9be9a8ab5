/** Divides the cap: part is reserved for the test, and every comparison run gets an equal share of the rest. */
import { meanBy } from "es-toolkit";
import { InputError, type Problem } from "../../src/base/errors.ts";
import { count, dollars } from "../../src/base/format.ts";
import { costOfOneScore, spareJudgeCalls, worstScoringCallUsd } from "../../src/budget/judging.ts";
import { type Amount, maxAmount, minAmount, minus, plus, times, ZERO_AMOUNT } from "../../src/budget/usage.ts";
import { forecast } from "../../src/forecast/forecast.ts";
import type { RunPlan } from "../../src/lifecycle/create-run.ts";
import { minimumCapOf } from "../../src/optimizers/index.ts";
import type { Snapshot } from "../../src/run/snapshot.ts";
import type { Task } from "../../src/task/task.ts";
import type { ComparisonRun } from "./entries.ts";

const MIN_TEST_ROWS = 30;

export interface Workload extends Pick<RunPlan, "snapshot" | "rows"> {
  comparisonRuns: ComparisonRun[];
  /** For each comparison run, its snapshot as a run with no cap and no test. */
  runSnapshots: Snapshot[];
  /** The maximum number of prompts that the test may have to score. */
  maxPrompts: number;
}

export interface CapShares {
  /** The limit for one comparison run. Reused replies count as if the run had paid for them. */
  each: Amount;
  /** The limit on what all the comparison runs together really spend. */
  all: Amount;
}

export interface ComparisonEstimate extends Amount {
  /** The smallest cap that espo accepts. */
  minCap: Amount;
  /** A cap that is enough for the typical cost of every comparison run, and for the test. */
  recommendedCapUsd: number;
}

export const capOf = (task: Task): Amount => ({
  usd: task.maxCostUsd,
  calls: task.maxCalls ?? Number.MAX_SAFE_INTEGER,
});

function testCost({ snapshot: { task, costs }, runSnapshots, maxPrompts }: Workload, rows: number): Amount {
  const demoCost = { usd: (maxPrompts - 1) * meanBy(runSnapshots, ({ costs }) => costs.added ?? 0), calls: 0 };
  return times(plus(times(costOfOneScore(task, costs), maxPrompts), demoCost), rows * task.optimizer.samples);
}

/** Reserves twice the test's expected cost, as a run does, because a winner may be longer or get longer replies. */
function testReserve(workload: Workload, rows = workload.snapshot.rows.test): Amount {
  const { snapshot, maxPrompts } = workload;
  const { usd, calls } = testCost(workload, rows);
  return {
    usd: 2 * usd + worstScoringCallUsd(snapshot.costs),
    calls: calls + spareJudgeCalls(snapshot.task, maxPrompts * rows),
  };
}

const minTestReserve = (workload: Workload) =>
  testReserve(workload, Math.min(workload.snapshot.rows.test, MIN_TEST_ROWS));

const minShareOf = ({ runSnapshots }: Workload): Amount =>
  runSnapshots.map(minimumCapOf).reduce(maxAmount, ZERO_AMOUNT);

const minCapOf = (workload: Workload): Amount =>
  plus(times(minShareOf(workload), workload.comparisonRuns.length), minTestReserve(workload));

function rejectSmallCap(workload: Workload): void {
  const { task, places: locations } = workload.snapshot;
  const [cap, minCap] = [capOf(task), minCapOf(workload)];
  const problems: Problem[] = [];
  const tooSmall = (setting: "maxCostUsd" | "maxCalls", value: string, needed: string) =>
    problems.push({
      ...locations[setting],
      cause: `${setting} is ${value} for the whole comparison, too little for one useful pass in each of ${count(workload.comparisonRuns.length, "run")} and a small test.`,
      fix: `Raise it to at least ${needed}, or use fewer seeds, optimizers or rows.`,
    });
  if (cap.usd < minCap.usd) tooSmall("maxCostUsd", dollars(cap.usd), dollars(Math.ceil(minCap.usd * 100) / 100));
  if (cap.calls < minCap.calls) tooSmall("maxCalls", `${cap.calls}`, `${Math.ceil(minCap.calls)}`);
  if (problems.length > 0) throw new InputError(problems);
}

export function sharesOf(workload: Workload): CapShares {
  rejectSmallCap(workload);
  const [cap, minShare, runCount] = [
    capOf(workload.snapshot.task),
    minShareOf(workload),
    workload.comparisonRuns.length,
  ];
  // The runs get at least half the cap, or their minimum shares if those are more, even if the test then has fewer
  // rows. The test always keeps its minimum reserve.
  const minForAllRuns = minAmount(
    maxAmount(times(cap, 0.5), times(minShare, runCount)),
    minus(cap, minTestReserve(workload)),
  );
  const all = maxAmount(minus(cap, testReserve(workload)), minForAllRuns);
  // `maxAmount` only guards against rounding, which could leave an equal share just below `minShare`.
  return { all, each: maxAmount(minShare, { usd: all.usd / runCount, calls: Math.floor(all.calls / runCount) }) };
}

/** Estimates the whole comparison, assuming that no replies are shared and ignoring the cap. */
export function estimateComparison(workload: Workload): ComparisonEstimate {
  const { snapshot, rows, comparisonRuns, runSnapshots } = workload;
  const runCosts = runSnapshots.map((runSnapshot): Amount => {
    const expected = forecast(runSnapshot, [...rows.train, ...rows.validation]);
    const calls = expected.studentCalls.typical + expected.reflectionCalls.typical + expected.judgeCalls.typical;
    return { usd: expected.costUsd.typical, calls };
  });
  const maxRunUsd = Math.max(...runCosts.map(({ usd }) => usd));
  const total = plus(...runCosts, testCost(workload, snapshot.rows.test));
  return {
    usd: total.usd,
    calls: Math.round(total.calls),
    minCap: minCapOf(workload),
    recommendedCapUsd: comparisonRuns.length * (maxRunUsd + minShareOf(workload).usd) + testReserve(workload).usd,
  };
}
