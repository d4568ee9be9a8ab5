/** How the true score of an optimizer's choice grows with the time and the money spent. */
import { meanBy, sortBy, sumBy, uniq } from "es-toolkit";
import { costOf } from "../../src/models/cost.ts";
import { resolveModel } from "../../src/models/settings.ts";
import { type MeasuredRun, MODELS } from "./run-optimizer.ts";
import type { LoggedCall } from "./server.ts";
import { STARTING_PROMPT, trueScore } from "./simulated-task.ts";

/** From `spent` on, the score is `score`. In ascending order. */
export type Curve = { spent: number; score: number }[];

export type Axis = "seconds" | "usd";

function usdOf({ kind, inputTokens: input, outputTokens: output }: LoggedCall): number {
  const role = kind === "student" ? kind : "reflection";
  const resolved = resolveModel(MODELS[role], role);
  if (!("spec" in resolved)) throw new Error(resolved.cause);
  return costOf(resolved.spec, { input, output, cacheRead: 0, cacheWrite: 0 });
}

type Run = Pick<MeasuredRun, "began" | "calls" | "leaders">;

/** What a run had spent at the time `at`. A call counts from when it is sent. */
export function spentBy({ began, calls }: Run, axis: Axis, at: number): number {
  if (axis === "seconds") return (at - began) / 1000;
  return sumBy(
    calls.filter(({ arrivedAt }) => arrivedAt < at),
    usdOf,
  );
}

export const curveOf = (run: Run, axis: Axis): Curve => [
  { spent: 0, score: trueScore(STARTING_PROMPT) },
  ...run.leaders.map(({ at, prompt }) => ({ spent: spentBy(run, axis, at), score: trueScore(prompt) })),
];

/** A run that has ended keeps its last score. */
export function meanCurve(curves: Curve[]): Curve {
  const changes = uniq(sortBy(curves.flat(), ["spent"]).map(({ spent }) => spent));
  return changes.map((spent) => ({
    spent,
    score: meanBy(curves, (curve) => curve.findLast((point) => point.spent <= spent)?.score ?? 0),
  }));
}

/** The amount after which the curve stays at `score` or above. Undefined if it ends below. */
export const spentToReach = (curve: Curve, score: number): number | undefined =>
  curve[curve.findLastIndex((point) => point.score < score) + 1]?.spent;
