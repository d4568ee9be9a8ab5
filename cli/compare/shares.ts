/** How one cap is divided: a part is kept for the test, and every search gets an equal share of the rest. */
import { meanBy } from "es-toolkit";
import { InputError, type Problem } from "../../src/base/errors.ts";
import { count, dollars } from "../../src/base/format.ts";
import { oneScore, spareJudgeCalls, worstScoringCall } from "../../src/budget/judging.ts";
import { type Amount, larger, minus, NOTHING, plus, smaller, times } from "../../src/budget/usage.ts";
import { forecast } from "../../src/forecast/forecast.ts";
import type { RunPlan } from "../../src/lifecycle/create-run.ts";
import { minimumCapOf } from "../../src/optimizers/index.ts";
import type { Snapshot } from "../../src/run/snapshot.ts";
import type { Task } from "../../src/task/task.ts";
import type { ComparisonRun } from "./entries.ts";

const MIN_TEST_ROWS = 30;

export interface Workload extends Pick<RunPlan, "snapshot" | "rows"> {
  searches: ComparisonRun[];
  /** Each search as an uncapped run with no test. */
  alone: Snapshot[];
  /** The most prompts that the test may have to score. */
  prompts: number;
}

export interface Shares {
  /** The most that one search may use, with reused replies counted as paid. */
  each: Amount;
  /** The most that all of them may really spend. */
  all: Amount;
}

export interface Estimate extends Amount {
  /** The least cap that is accepted. */
  least: Amount;
  /** The cap in dollars that leaves every search, and the test, room for a typical course. */
  ampleUsd: number;
}

export const capOf = (task: Task): Amount => ({
  usd: task.maxCostUsd,
  calls: task.maxCalls ?? Number.MAX_SAFE_INTEGER,
});

function testCost({ snapshot: { task, costs }, alone, prompts }: Workload, rows: number): Amount {
  const demos = { usd: (prompts - 1) * meanBy(alone, ({ costs }) => costs.added ?? 0), calls: 0 };
  return times(plus(times(oneScore(task, costs), prompts), demos), rows * task.optimizer.samples);
}

/** Twice the expected cost, as in a run: a winner may be longer or more talkative. */
function testReserve(work: Workload, rows = work.snapshot.rows.test): Amount {
  const { snapshot, prompts } = work;
  const { usd, calls } = testCost(work, rows);
  return {
    usd: 2 * usd + worstScoringCall(snapshot.costs),
    calls: calls + spareJudgeCalls(snapshot.task, prompts * rows),
  };
}

const smallestTest = (work: Workload) => testReserve(work, Math.min(work.snapshot.rows.test, MIN_TEST_ROWS));

const smallestShare = ({ alone }: Workload): Amount => alone.map(minimumCapOf).reduce(larger, NOTHING);

const leastCap = (work: Workload): Amount => plus(times(smallestShare(work), work.searches.length), smallestTest(work));

function refuseSmallCap(work: Workload): void {
  const { task, places } = work.snapshot;
  const [cap, least] = [capOf(task), leastCap(work)];
  const problems: Problem[] = [];
  const tooSmall = (setting: "maxCostUsd" | "maxCalls", value: string, needed: string) =>
    problems.push({
      ...places[setting],
      cause: `${setting} is ${value} for the whole comparison, too little for one useful pass in each of ${count(work.searches.length, "run")} and a small test.`,
      fix: `Raise it to at least ${needed}, or use fewer seeds, optimizers or rows.`,
    });
  if (cap.usd < least.usd) tooSmall("maxCostUsd", dollars(cap.usd), dollars(Math.ceil(least.usd * 100) / 100));
  if (cap.calls < least.calls) tooSmall("maxCalls", `${cap.calls}`, `${Math.ceil(least.calls)}`);
  if (problems.length > 0) throw new InputError(problems);
}

export function sharesOf(work: Workload): Shares {
  refuseSmallCap(work);
  const [cap, least, runs] = [capOf(work.snapshot.task), smallestShare(work), work.searches.length];
  // A large test shrinks to a subset rather than leave the searches with less than half.
  const floor = smaller(larger(times(cap, 0.5), times(least, runs)), minus(cap, smallestTest(work)));
  const all = larger(minus(cap, testReserve(work)), floor);
  // `least` only makes up for rounding.
  return { all, each: larger(least, { usd: all.usd / runs, calls: Math.floor(all.calls / runs) }) };
}

/** With no reply shared, and no regard to the cap. */
export function estimateOf(work: Workload): Estimate {
  const { snapshot, rows, searches, alone } = work;
  const courses = alone.map((search): Amount => {
    const course = forecast(search, [...rows.train, ...rows.validation]);
    const calls = course.studentCalls.typical + course.reflectionCalls.typical + course.judgeCalls.typical;
    return { usd: course.costUsd.typical, calls };
  });
  const dearest = Math.max(...courses.map(({ usd }) => usd));
  const total = plus(...courses, testCost(work, snapshot.rows.test));
  return {
    usd: total.usd,
    calls: Math.round(total.calls),
    least: leastCap(work),
    ampleUsd: searches.length * (dearest + smallestShare(work).usd) + testReserve(work).usd,
  };
}
