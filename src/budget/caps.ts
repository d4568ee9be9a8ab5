/** How the one cap is shared between reflection, the search's scoring and the test. */

import type { CallCosts } from "../forecast/estimate.ts";
import { searchOf, searchRowsFor } from "../optimizers/index.ts";
import { optimizedSteps } from "../task/program.ts";
import type { RowSet, Task } from "../task/task.ts";
import { oneScore, spareJudgeCalls, worstScoringCall } from "./judging.ts";
import { type Amount, larger, minus, plus, smaller, times } from "./usage.ts";

/** `report` comes after the test, and has only what the test left. */
export type Purpose = "reflection" | "search" | "test" | "report";

export interface BudgetFacts {
  task: Task;
  rows: Record<RowSet, number>;
  costs: CallCosts;
}

/** With fewer test rows than this, a verdict says next to nothing. */
const FEWEST_TEST_ROWS = 30;

/** `ofCandidate` of the pairs are not the starting prompt's. */
function scoring({ task, costs }: BudgetFacts, pairs: number, ofCandidate = 0): Amount {
  const added = { usd: ofCandidate * (costs.added ?? 0), calls: 0 };
  return times(plus(times(oneScore(task, costs), pairs), added), task.optimizer.samples);
}

/** Twice the expected cost, as the winner may be longer or more talkative. The calls are exact, but for a judge's second tries. */
function testReserve(facts: BudgetFacts, rows: number): Amount {
  const pairs = 2 * rows + facts.rows.mustPass;
  const expected = scoring(facts, pairs, pairs - rows);
  const calls = expected.calls + spareJudgeCalls(facts.task, pairs);
  return { usd: expected.calls === 0 ? 0 : 2 * expected.usd + worstScoringCall(facts.costs), calls };
}

/** The starting prompt and one proposal, both on the validation rows. */
function smallestContest(facts: BudgetFacts): Amount {
  const rows = searchRowsFor(facts.task.optimizer, facts.rows.validation);
  return plus(scoring(facts, 2 * rows, rows), {
    usd: worstScoringCall(facts.costs),
    calls: 0,
  });
}

function smallestSearch(facts: BudgetFacts): Amount {
  const { task, rows, costs } = facts;
  const { optimizer } = task;
  const { pairs, addedPairs, requests } = searchOf(optimizer).groundwork?.(optimizer, {
    rows,
    steps: optimizedSteps(task).length,
  }) ?? { pairs: searchRowsFor(optimizer, rows.validation), requests: 1 };
  // The last call needs room for its worst case, and each request may take a second try.
  const usd = requests === 0 ? worstScoringCall(costs) : (requests - 1) * costs.reflection + costs.reflectionWorst;
  return plus(scoring(facts, pairs, addedPairs), { usd, calls: 2 * requests }, smallestContest(facts));
}

const smallestTest = (facts: BudgetFacts): Amount => testReserve(facts, Math.min(facts.rows.test, FEWEST_TEST_ROWS));

/** The least that pays for one useful pass: one new prompt, its scores and a small test. */
export function minimumCap(facts: BudgetFacts): Amount {
  return plus(smallestSearch(facts), smallestTest(facts));
}

/** The run's total spending may not pass this while it makes calls for `purpose`. */
export function capFor(purpose: Purpose, facts: BudgetFacts): Amount {
  const cap = { usd: facts.task.maxCostUsd, calls: facts.task.maxCalls ?? Number.MAX_SAFE_INTEGER };
  if (purpose === "test" || purpose === "report") return cap;

  // A large test shrinks to a subset rather than leave the search with less than half.
  const searchFloor = smaller(larger(times(cap, 0.5), smallestSearch(facts)), minus(cap, smallestTest(facts)));
  const search = larger(minus(cap, testReserve(facts, facts.rows.test)), searchFloor);
  // A proposal that cannot be scored is money wasted.
  const reflection = minus(search, smallestContest(facts));
  return larger({ usd: 0, calls: 0 }, purpose === "search" ? search : reflection);
}

/** How many test rows `room` pays for, given the dollars that one row takes for all the prompts tested. */
export function affordableTestRows(facts: BudgetFacts, room: Amount, row: Amount): number {
  const byCalls = room.calls / row.calls;
  // A tenth is kept back: rows that are started and not finished are lost to the verdict.
  const byCost =
    row.usd === 0 ? Number.POSITIVE_INFINITY : (room.usd - worstScoringCall(facts.costs)) / (1.1 * row.usd);
  return Math.max(0, Math.min(facts.rows.test, Math.floor(Math.min(byCalls, byCost))));
}
