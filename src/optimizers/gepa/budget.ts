/** The budget in metric calls, and the real calls that it can turn into. */
import type { SearchCalls, SearchSize } from "../optimizer.ts";
import { MAX_FRUITLESS_IN_A_ROW } from "./iteration.ts";
import { MERGE_ROWS } from "./merge.ts";
import type { GepaSettings } from "./settings.ts";

const PRESET_CANDIDATES = { light: 6, medium: 12, heavy: 18 };
/** An assumption, for the forecast alone. */
const USUAL_SHARE_ACCEPTED = 0.4;

/** DSPy sizes a preset as what MIPROv2 would spend: 5 rows a candidate, 35 a trial, and a full pass every fifth trial. */
export function metricCallsOf({ metricCalls }: GepaSettings, { rows, steps }: SearchSize): number {
  if (typeof metricCalls === "number") return metricCalls;
  const candidates = PRESET_CANDIDATES[metricCalls];
  const trials = Math.floor(Math.max(4 * steps * Math.log2(candidates), 1.5 * candidates));
  const fullPasses = 2 + Math.floor((trials + 1) / 5);
  return 5 * candidates + 35 * trials + fullPasses * rows.validation;
}

export function gepaCalls(settings: GepaSettings, size: SearchSize, end: "low" | "typical" | "high"): SearchCalls {
  const { minibatch } = settings;
  const { train, validation } = size.rows;
  const budget = metricCallsOf(settings, size);
  const mostIterations = Math.ceil((budget - validation) / minibatch);
  const calls = (pairs: number, reflectionCalls: number) => ({
    pairs,
    reflectionCalls,
    sequentialCalls: reflectionCalls,
  });
  if (mostIterations <= 0) return calls(validation, 0);

  // The starting prompt stays alone, and its replies are stored. Every batch is perfect, or every proposal refused.
  if (end === "low")
    return calls(validation + Math.min(train, minibatch * Math.min(mostIterations, MAX_FRUITLESS_IN_A_ROW)), 0);
  if (end === "typical")
    return calls(budget, Math.ceil((budget - validation) / (2 * minibatch + USUAL_SHARE_ACCEPTED * validation)));
  // An iteration that starts within the budget is finished, and each may ask twice.
  return calls(budget - 1 + Math.max(2 * minibatch, MERGE_ROWS) + validation, 2 * mostIterations);
}
