/** Estimates what demos cost. Every call pays for them, and they can be many times the size of the prompt. */
import { mean, sum, sumBy } from "es-toolkit";
import type { Scenario } from "../budget/usage.ts";
import type { Row } from "../metrics/row.ts";
import { costOf, estimateTokens } from "../models/cost.ts";
import type { ProgramStep, Task } from "../task/task.ts";
import { MAX_TRIED_ROWS } from "./bootstrap.ts";
import { type DemoSettings, demoPoolsOf, MAX_POOL_ROWS } from "./pool.ts";
import { splitOptimizedSteps } from "./program.ts";
import { type Demo, type DemoSet, showDemos } from "./text.ts";

/**
 * The assumed length of the student's reply. `beyondAnswer` is added to the length of the expected answer. `openEnded`
 * is the whole reply, where there is no expected answer to go by.
 */
const REPLY_TOKENS = { typical: { beyondAnswer: 40, openEnded: 300 }, high: { beyondAnswer: 300, openEnded: 600 } };
const HIGH_TOKEN_SCALE = 1.25;
const OVERHEAD_TOKENS = estimateTokens(showDemos([{ place: 0, bootstrapped: false, text: "" }]));

const inputCost = ({ student }: Task, { model }: ProgramStep, input: number) =>
  costOf(model ?? student, { input, output: 0, cacheRead: 0, cacheWrite: 0 });

/** The dollars that demos add to one row, if each step uses its longest demos among `sets`. */
export function costOfDemos(task: Task, sets: readonly DemoSet[]): number {
  const tokensOf = (demos: Demo[] = []) => estimateTokens(showDemos(demos));
  return sum(
    splitOptimizedSteps(task).map((step, stepIndex) =>
      inputCost(task, step, Math.max(...sets.map((set) => tokensOf(set[stepIndex])))),
    ),
  );
}

/** Estimates `costOfDemos` before any demos exist. The low scenario assumes none, and the high one the longest rows. */
export function expectedCostOfDemos(
  task: Task,
  allRows: readonly Row[],
  settings: DemoSettings,
  scenario: Scenario,
): number {
  if (scenario === "low") return 0;
  const rows = allRows.slice(0, MAX_POOL_ROWS);
  const { beyondAnswer, openEnded } = REPLY_TOKENS[scenario];
  const usd = sumBy(demoPoolsOf(task, rows, settings), (pool) => {
    const labelled = rows.flatMap((_, rowIndex) => pool.labelled(rowIndex) ?? []);
    const sampleDemos =
      labelled.length > 0 ? labelled : rows.flatMap((row, rowIndex) => pool.demoOf(rowIndex, row, ".") ?? []);
    const sizes = sampleDemos.map(({ text }) => estimateTokens(text)).sort((a, b) => b - a);
    const demoCount = Math.min(
      sizes.length,
      Math.max(settings.bootstrapped, labelled.length > 0 ? settings.labelled : 0),
    );
    if (demoCount === 0) return 0;
    // In a multi-step program `openEnded` is doubled, because a demo's input may hold earlier steps' replies.
    const replyTokens = labelled.length > 0 ? beyondAnswer : openEnded * (task.steps ? 2 : 1);
    const shownTokens =
      demoCount * mean(scenario === "high" ? sizes.slice(0, demoCount) : sizes) + settings.bootstrapped * replyTokens;
    return inputCost(task, pool.step, OVERHEAD_TOKENS + Math.min(pool.roomTokens, shownTokens));
  });
  return scenario === "high" ? HIGH_TOKEN_SCALE * usd : usd;
}

/**
 * Estimates how many rows are tried to get `wanted` bootstrapped demos. In the low scenario no row is short enough to
 * try, in the typical one half of the rows pass, and in the high one every allowed row is tried.
 */
export const triedRows = (wanted: number, trainRows: number, scenario: Scenario): number =>
  wanted === 0 ? 0 : Math.min(trainRows, MAX_TRIED_ROWS, { low: 0, typical: 2 * wanted, high: trainRows }[scenario]);
