/** How the one cap is shared between reflection, the search's scoring and the test. */

import type { RowSet, Task } from "../task/task.ts";
import { oneScore, spareJudgeCalls, worstScoringCall } from "./judging.ts";
import type { CallCosts } from "./usage.ts";
import { type Amount, larger, minus, plus, smaller, times } from "./usage.ts";

/** `report` comes after the test, and has only what the test left. */
export type Purpose = "reflection" | "search" | "test" | "report";

/** The work that a search must do before it can score its first new prompt. */
export interface MinimumWork {
  /** Pairs of a prompt and a row to score. */
  pairs: number;
  /** How many of those pairs use a prompt that holds demos. */
  addedPairs?: number;
  /** Requests to the reflection model, not counting second tries. */
  requests: number;
}

/** What the shared runtime needs to know about a run's optimizer. */
export interface SearchProfile {
  /** How many validation rows every candidate is scored on. */
  rows: number;
  minimumWork: MinimumWork;
  usesReflection: boolean;
}

export interface BudgetFacts {
  task: Task;
  search: SearchProfile;
  rows: Record<RowSet, number>;
  costs: CallCosts;
}

/** With fewer test rows than this, a verdict says next to nothing. */
const MIN_TEST_ROWS = 30;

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
function minimumComparison(facts: BudgetFacts): Amount {
  const { rows } = facts.search;
  return plus(scoring(facts, 2 * rows, rows), {
    usd: worstScoringCall(facts.costs),
    calls: 0,
  });
}

function minimumSearch(facts: BudgetFacts): Amount {
  const { search, costs } = facts;
  const { pairs, addedPairs, requests } = search.minimumWork;
  // The last call needs room for its worst case, and each request may take a second try.
  const usd = requests === 0 ? worstScoringCall(costs) : (requests - 1) * costs.reflection + costs.reflectionWorst;
  return plus(scoring(facts, pairs, addedPairs), { usd, calls: 2 * requests }, minimumComparison(facts));
}

const minimumTest = (facts: BudgetFacts): Amount => testReserve(facts, Math.min(facts.rows.test, MIN_TEST_ROWS));

/** The least that pays for one useful pass: one new prompt, its scores and a small test. */
export function minimumCap(facts: BudgetFacts): Amount {
  return plus(minimumSearch(facts), minimumTest(facts));
}

/** The run's total spending may not pass this while it makes calls for `purpose`. */
export function capFor(purpose: Purpose, facts: BudgetFacts): Amount {
  const cap = { usd: facts.task.maxCostUsd, calls: facts.task.maxCalls ?? Number.MAX_SAFE_INTEGER };
  if (purpose === "test" || purpose === "report") return cap;

  // A large test shrinks to a subset rather than leave the search with less than half.
  const searchFloor = smaller(larger(times(cap, 0.5), minimumSearch(facts)), minus(cap, minimumTest(facts)));
  const search = larger(minus(cap, testReserve(facts, facts.rows.test)), searchFloor);
  // A proposal that cannot be scored is money wasted.
  const reflection = minus(search, minimumComparison(facts));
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
