/** What a whole run may take, before it starts and with no reply reused. */

import { clamp, mapValues, sumBy } from "es-toolkit";
import type { BudgetFacts } from "../budget/caps.ts";
import { judgeCallsPerScore, oneScore } from "../budget/judging.ts";
import type { Row } from "../metrics/row.ts";
import { BATCH_PRICE, MAX_BATCHES } from "../models/batches.ts";
import type { ModelSpec } from "../models/model.ts";
import { optimizerOf } from "../optimizers/index.ts";
import type { SearchCalls } from "../optimizers/optimizer.ts";
import type { Snapshot } from "../run/snapshot.ts";
import { stepModelsOf } from "../task/models-of.ts";
import { optimizedSteps } from "../task/program.ts";
import { estimateCallCosts, type TokenAssumptions, TYPICAL } from "./estimate.ts";

export interface Range {
  low: number;
  typical: number;
  high: number;
}

type Course = Record<"studentCalls" | "reflectionCalls" | "judgeCalls" | "costUsd" | "seconds", number>;
export type Forecast = Record<keyof Course, Range>;

/** Our token counts run high, so the low end takes half of them, with bare answers and no thinking. */
const HABITS: Record<keyof Range, TokenAssumptions> = {
  low: {
    tokenScale: 0.5,
    addedPromptTokens: 0,
    chatterTokens: 0,
    thinkingScale: 0,
    proposalTokens: 0,
    rowsShown: 0,
    cacheHits: 1,
  },
  typical: { ...TYPICAL, addedPromptTokens: 150, cacheHits: 0.9 },
  high: {
    tokenScale: 1.25,
    addedPromptTokens: 800,
    chatterTokens: 300,
    thinkingScale: 3,
    proposalTokens: 1200,
    rowsShown: 120,
    cacheHits: 0,
  },
};

/** Seconds a call. Ollama's span a GPU to a small CPU, and it answers one call at a time unless told otherwise. */
const LATENCY = {
  hosted: { student: { low: 0.4, typical: 2, high: 15 }, reflection: { low: 5, typical: 30, high: 180 } },
  ollama: { student: { low: 0.05, typical: 0.7, high: 8 }, reflection: { low: 2, typical: 40, high: 900 } },
};

/** Anthropic says that most batches end within an hour, and all within a day. */
const BATCH_SECONDS = { low: 120, typical: 1800, high: 86_400 };

/** One for each step of each wave, the test included, or as many as it takes for the cap to hold their worst cases. */
function batchCount({ task, rows, costs }: Snapshot, scorings: number, scores: number): number {
  const waves = scorings + Math.sign(rows.mustPass) + Math.sign(rows.test);
  const forCap = Math.ceil((scores * BATCH_PRICE * costs.studentWorst) / task.maxCostUsd) || 0;
  return stepModelsOf(task).length * clamp(forCap, waves, waves * MAX_BATCHES);
}

const latencyOf = (spec: ModelSpec) => LATENCY[spec.provider === "ollama" ? "ollama" : "hosted"];

function callsOf({ task, rows }: Pick<Snapshot, "task" | "rows">, end: keyof Range): SearchCalls {
  const search = optimizerOf(task.optimizer).calls(task.optimizer, { rows, steps: optimizedSteps(task).length }, end);
  // Where the starting prompt wins, it alone is tested.
  const pairs = search.pairs + rows.mustPass + (end === "low" ? 1 : 2) * rows.test;
  return { ...search, pairs, addedPairs: (search.addedPairs ?? 0) + rows.mustPass + rows.test };
}

/** At the costs that `facts` holds, and with no regard to the cap. */
export function typicalCostUsd(facts: BudgetFacts): number {
  const { task, costs } = facts;
  const { pairs, addedPairs = 0, reflectionCalls } = callsOf(facts, "typical");
  const scoring = pairs * oneScore(task, costs).usd + addedPairs * (costs.added ?? 0);
  return task.optimizer.samples * scoring + reflectionCalls * costs.reflection;
}

function courseOf(snapshot: Snapshot, rows: readonly Row[], end: keyof Range): Course {
  const { task } = snapshot;
  // A task with none makes no reflection call, so any price will do.
  const { reflection = task.student } = task;
  const {
    pairs,
    addedPairs = 0,
    directPairs = 0,
    reflectionCalls,
    sequentialCalls: waves,
    sequentialEvaluations: scorings = 2,
  } = callsOf(snapshot, end);
  const added = optimizerOf(task.optimizer).addedCost?.(task.optimizer, task, rows, end) ?? 0;
  const costs = estimateCallCosts(task, reflection, rows, HABITS[end]);
  const scores = pairs * task.optimizer.samples;
  const models = stepModelsOf(task);
  const studentCalls = scores * models.length;
  const judgeCalls = scores * judgeCallsPerScore(task);
  const judgeUsd = (costs.judge ?? 0) * { low: 0, typical: 1, high: 3 }[end];
  const price = task.batch ? BATCH_PRICE : 1;
  const scoreUsd = oneScore(task, { ...costs, student: price * costs.student, judge: judgeUsd }).usd;
  const undiscountedUsd = directPairs * task.optimizer.samples * (1 - price) * (costs.student + added);
  const costUsd = scores * scoreUsd + undiscountedUsd + reflectionCalls * costs.reflection;

  const secondsEach = (spec: ModelSpec) =>
    latencyOf(spec).student[end] / (spec.provider === "ollama" ? 1 : task.concurrency);
  const inTurn =
    reflection.provider === "ollama" ? reflectionCalls : Math.max(waves, reflectionCalls / task.concurrency);
  const seconds =
    (task.batch ? batchCount(snapshot, scorings, scores) * BATCH_SECONDS[end] : scores * sumBy(models, secondsEach)) +
    judgeCalls * secondsEach(task.student) +
    inTurn * latencyOf(reflection).reflection[end];
  const capped = (calls: number) => Math.min(calls, task.maxCalls ?? calls);
  return {
    ...mapValues({ studentCalls, reflectionCalls, judgeCalls: end === "low" ? 0 : judgeCalls }, capped),
    costUsd: Math.min(costUsd + addedPairs * task.optimizer.samples * added * price, task.maxCostUsd),
    seconds: Math.round(seconds),
  };
}

/** `rows` are the training and validation rows. */
export function forecast(snapshot: Snapshot, rows: readonly Row[]): Forecast {
  const [low, typical, high] = [
    courseOf(snapshot, rows, "low"),
    courseOf(snapshot, rows, "typical"),
    courseOf(snapshot, rows, "high"),
  ];
  return mapValues(typical, (_, key) => ({ low: low[key], typical: typical[key], high: high[key] }));
}
