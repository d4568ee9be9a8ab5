/** Formats a row's input and gold answer for the report. */

import { count } from "../base/format.ts";
import { acceptedAnswers, parseList } from "../metrics/accepted-answers.ts";
import { goldPartsOf } from "../metrics/gold.ts";
import type { Gold, Row } from "../metrics/row.ts";
import type { MetricSpec } from "../metrics/settings.ts";

/**
 * Returns the accepted answers in `gold`. A list normally means "any one of these". As in scoring, it is a single
 * answer if one of the student's `answers` is a list too.
 */
export function acceptedIn(gold: string, metric: MetricSpec, answers: readonly string[] = []): string[] {
  const [part = { name: "exact" } as const] = goldPartsOf(metric);
  return answers.some(parseList) ? [gold] : acceptedAnswers(part, gold);
}

/** Returns an empty string when the row has no gold answer. */
export function goldText(gold: Gold, metric: MetricSpec, answers: readonly string[] = []): string {
  if (typeof gold === "string") return acceptedIn(gold, metric, answers).sort().join(" or ");
  return Object.entries(gold)
    .map(([field, text]) => `${field}: ${text || "(empty)"}`)
    .join("\n");
}

export function inputText({ values, history = [] }: Pick<Row, "values" | "history">): string {
  const entries = Object.entries(values);
  const last = history.at(-1);
  return [
    ...(history.length > 1 ? [`(${count(history.length - 1, "earlier message")})`] : []),
    ...(last ? [`${last.role}: ${last.content}`] : []),
    ...entries.map(([name, value]) => (entries.length === 1 && !last ? value : `${name}: ${value}`)),
  ].join("\n");
}
