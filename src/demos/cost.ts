/** Demos are paid for on every call, and can be many times the size of the prompt. */
import { mean, sum, sumBy } from "es-toolkit";
import type { Row } from "../metrics/row.ts";
import { costOf, estimateTokens } from "../models/cost.ts";
import type { ProgramStep, Task } from "../task/task.ts";
import { MAX_TRIED_ROWS } from "./bootstrap.ts";
import { type DemoSettings, MAX_POOL_ROWS, poolsOf } from "./pool.ts";
import { openSteps } from "./program.ts";
import { type Demo, type DemoSet, showDemos } from "./text.ts";

type End = "low" | "typical" | "high";

/** What the student writes beyond the answer, or in all where no answer shows the length. */
const REPLY_TOKENS = { typical: { beyond: 40, open: 300 }, high: { beyond: 300, open: 600 } };
const HIGH_TOKEN_SCALE = 1.25;
const FRAME_TOKENS = estimateTokens(showDemos([{ place: 0, bootstrapped: false, text: "" }]));

const inputCost = ({ student }: Task, { model }: ProgramStep, input: number) =>
  costOf(model ?? student, { input, output: 0, cacheRead: 0, cacheWrite: 0 });

/** Dollars that the largest choice among these sets adds to one row. */
export function costOfDemos(task: Task, sets: readonly DemoSet[]): number {
  const tokensOf = (demos: Demo[] = []) => estimateTokens(showDemos(demos));
  return sum(
    openSteps(task).map((step, at) => inputCost(task, step, Math.max(...sets.map((set) => tokensOf(set[at]))))),
  );
}

/** The same, before there are any: none at the low end, and the longest rows at the high end. */
export function expectedCostOfDemos(task: Task, allRows: readonly Row[], settings: DemoSettings, end: End): number {
  if (end === "low") return 0;
  const rows = allRows.slice(0, MAX_POOL_ROWS);
  const { beyond, open } = REPLY_TOKENS[end];
  const usd = sumBy(poolsOf(task, rows, settings), (pool) => {
    const labelled = rows.flatMap((_, place) => pool.labelled(place) ?? []);
    const bare = labelled.length > 0 ? labelled : rows.flatMap((row, place) => pool.demoOf(place, row, ".") ?? []);
    const sizes = bare.map(({ text }) => estimateTokens(text)).sort((a, b) => b - a);
    const demos = Math.min(sizes.length, Math.max(settings.bootstrapped, labelled.length > 0 ? settings.labelled : 0));
    if (demos === 0) return 0;
    // A step's input may be what earlier steps wrote.
    const written = labelled.length > 0 ? beyond : open * (task.steps ? 2 : 1);
    const shown = demos * mean(end === "high" ? sizes.slice(0, demos) : sizes) + settings.bootstrapped * written;
    return inputCost(task, pool.step, FRAME_TOKENS + Math.min(pool.roomTokens, shown));
  });
  return end === "high" ? HIGH_TOKEN_SCALE * usd : usd;
}

/** The rows tried for one set. The usual prompt is taken to pass on half, and at the low end no row fits. */
export const triedRows = (wanted: number, trainRows: number, end: End): number =>
  wanted === 0 ? 0 : Math.min(trainRows, MAX_TRIED_ROWS, { low: 0, typical: 2 * wanted, high: trainRows }[end]);
