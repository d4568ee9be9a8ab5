import { meanBy } from "es-toolkit";
import { z } from "zod";

/** What is wrong with a gold answer. The caller adds the file and line. */
export interface GoldProblem {
  cause: string;
  fix: string;
}

export interface MetricResult {
  /** From 0 to 1. */
  score: number;
  /** What the metric took as the answer. Absent when it found none. */
  answer?: string;
  feedback: string;
}

/** One kind of metric. It sees one text at a time: `field` names the text when a row has several. */
export interface Metric<Spec extends { name: string }> {
  settings: z.ZodType<Spec>;
  /** One sentence on how an answer is scored, for the reflection model. */
  describe(spec: Spec): string;
  /** The answer is not empty, and differs from the gold in more than case and spacing. */
  mark(spec: Spec, answer: string, gold: string, field?: string): MetricResult;
  /** Equal for two gold answers that mean the same. */
  goldKey(gold: string): string;
  checkGold?(spec: Spec, gold: string, field?: string): GoldProblem | undefined;
  /** Fills in the options that come from the data. */
  prepare?(spec: Spec, golds: readonly (string | Record<string, string>)[]): Spec;
}

/** Ties a metric's functions to the type of its settings, and keeps the schema's own type for the union of them all. */
export function defineMetric<Settings extends z.ZodType<{ name: string }>>(
  settings: Settings,
  metric: Omit<Metric<z.output<Settings>>, "settings">,
) {
  return { settings, ...metric };
}

export const correct = (answer: string): MetricResult => ({ score: 1, answer, feedback: "Correct." });

/** The option that every graded metric takes. */
export const errorBelow = (byDefault: number) =>
  z.number().gt(0).max(1).default(byDefault).describe("A training row that scores less than this is an error.");

const MAX_FIELDS_EXPLAINED = 5;

export function meanOfFields(marks: readonly MetricResult[], answer: string): MetricResult {
  const wrong = marks.filter(({ score }) => score < 1).map(({ feedback }) => feedback);
  if (wrong.length === 0) return correct(answer);
  const more = wrong.length > MAX_FIELDS_EXPLAINED ? ` In all, ${wrong.length} fields are wrong.` : "";
  const feedback = wrong.slice(0, MAX_FIELDS_EXPLAINED).join(" ") + more;
  return { score: meanBy(marks, ({ score }) => score), answer, feedback };
}
