/** What a custom metric is given, and what it may return. */
import { z } from "zod";
import type { Message } from "../models/model.ts";
import type { MetricResult } from "./metric.ts";
import type { CustomSpec } from "./outside.ts";
import type { Gold } from "./row.ts";

export interface MetricInput {
  /** The student's whole reply, less any thinking. */
  reply: string;
  /** What `extract` took from it. */
  answer: string;
  /** The row's gold answer, if it has one. */
  expected: Gold | null;
  /** The value of each `{{variable}}`. */
  values: Record<string, string>;
  history: Message[];
  /** In a program, each step's reply by the step's name, less any thinking. */
  steps?: Record<string, string>;
  /** The cells of the metric's `columns`. */
  columns?: Record<string, string>;
}

/** Runs the user's code: modules on a laptop, and Lambda functions in the cloud. */
export interface CustomMetrics {
  /** Throws a `RunError` when the metric cannot run here. */
  preflight(spec: CustomSpec, signal: AbortSignal): Promise<void>;
  /** One try, which ends within the spec's time-out. Gives whatever the code returned. */
  call(spec: CustomSpec, input: MetricInput, signal: AbortSignal): Promise<unknown>;
}

/** The code was not run, because of a limit that will pass. */
export class MetricThrottled extends Error {
  override readonly name = "MetricThrottled";
}

export const customName = (spec: CustomSpec): string => (spec.name === "module" ? spec.module : spec.function);

const MAX_FEEDBACK = 2000;

const score = z.union([z.number().min(0).max(1), z.boolean().transform(Number)]);
const returned = z.object({ score, feedback: z.string().nullish() });

export function readReturned(value: unknown): MetricResult | { fault: string } {
  const given: { score?: unknown } = typeof value === "object" && value !== null ? value : { score: value };
  const { data } = returned.safeParse(given);
  if (data) {
    const byDefault = data.score === 1 ? "Correct." : `The task's own metric gave ${data.score}.`;
    return { score: data.score, feedback: data.feedback?.slice(0, MAX_FEEDBACK) || byDefault };
  }
  if (score.safeParse(given.score).success) return { fault: "its feedback was not text" };
  // Text may hold a row's data, which errors never quote.
  const shown =
    typeof given.score === "string" ? "text" : Object(given.score) === given.score ? "an object" : given.score;
  return { fault: `its score was ${String(shown)}, not a number from 0 to 1` };
}
