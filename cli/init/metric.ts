/** Chooses a metric from the form of the right answers. */
import { attempt, isPlainObject, maxBy } from "es-toolkit";
import { count } from "../../src/base/format.ts";
import { acceptedAnswers } from "../../src/metrics/accepted-answers.ts";
import { numbersIn } from "../../src/metrics/numbers.ts";
import type { MetricSpec } from "../../src/metrics/settings.ts";
import { quoteInput } from "../../src/task/problems.ts";
import { fractionOf, labelsOf, UNSPACED_TEXT } from "./column.ts";

export interface MetricChoice {
  name: MetricSpec["name"];
  why: string;
  /** The possible answers, where they are a fixed set. */
  labels?: string[];
  /** The fields of answers that are JSON objects. A field's labels are written as JSON. */
  fields?: { name: string; labels?: string[] }[];
}

/** If one label has at least this fraction of the answers, macro-F1 is chosen instead of accuracy. */
const SKEWED_FRACTION = 0.8;
/** With more distinct numbers than this, the answers are amounts, and not a rating scale such as 0 to 10. */
const MAX_SCALE_POINTS = 11;
const MAX_FIELDS = 50;
/**
 * The starting prompt lists a JSON field's values only if they average this many rows each. Rarer values may be names
 * or dates, and listing those would reveal answers.
 */
const MIN_ROWS_PER_LABEL = 5;

/** Whether the text is an amount, and not a code such as 007 or B12. */
const isNumber = (text: string) =>
  /^[-+−(]?\p{Sc}?\s?[-−]?(?!0\d)[\p{Nd}.,][\p{Nd}.,\s'/]*(e[-+]?\d+)?[%\p{Sc}]?\)?$/iu.test(text) &&
  numbersIn(text).length === 1;

function parseObject(text: string): Record<string, unknown> | undefined {
  const [, value] = text.startsWith("{") ? attempt((): unknown => JSON.parse(text)) : [];
  return isPlainObject(value) ? value : undefined;
}

function fieldLabels(values: unknown[]): string[] | undefined {
  const present = values.filter((value) => value !== undefined);
  if (!present.every((value) => value === null || typeof value === "string" || typeof value === "boolean")) return;
  const labels = labelsOf(present.map((value) => JSON.stringify(value)));
  return labels && labels.length * MIN_ROWS_PER_LABEL <= present.length ? labels.map(({ text }) => text) : undefined;
}

/** `cells` holds all the non-empty answers in the file. */
export function chooseMetric(cells: readonly string[]): MetricChoice {
  const answers = cells.flatMap((cell) => acceptedAnswers({ name: "exact" }, cell));
  const distinct = [...new Set(answers)];
  if (distinct.every(parseObject)) {
    const objects = answers.map((answer) => parseObject(answer) ?? {});
    const names = [...new Set(objects.flatMap(Object.keys))].slice(0, MAX_FIELDS);
    const fields = names.map((name) => ({ name, labels: fieldLabels(objects.map((object) => object[name])) }));
    return { name: "json", why: "every answer is a JSON object", fields };
  }
  const numeric = distinct.every(isNumber);
  const labelCounts = labelsOf(answers);
  const mostCommon = labelCounts && maxBy(labelCounts, ({ rows }) => rows);
  if (labelCounts && mostCommon && !(fractionOf(distinct, isNumber) > 0.5 && labelCounts.length > MAX_SCALE_POINTS)) {
    const labels = labelCounts.map(({ text }) => text);
    const fraction = mostCommon.rows / answers.length;
    // Macro-F1 needs one label for each row.
    if (fraction >= SKEWED_FRACTION && answers.length === cells.length) {
      const why = `${Math.round(100 * fraction)}% of the answers are ${quoteInput(mostCommon.text)}, and accuracy would reward always saying that`;
      return { name: "macro-f1", why, labels };
    }
    if (numeric && labels.some((label) => /\D/.test(label)))
      return { name: "number", why: "every answer is a number", labels };
    return { name: "choice", why: `the answers are ${count(labels.length, "label", "labels")}`, labels };
  }
  if (numeric) return { name: "number", why: "every answer is a number" };
  const isPhrase = (answer: string) => /\p{L}/u.test(answer) && (/\s/.test(answer) || UNSPACED_TEXT.test(answer));
  return fractionOf(answers, isPhrase) >= 0.25
    ? { name: "f1", why: "the answers are free text, where a part earns credit" }
    : { name: "exact", why: "the answers are single words or codes that seldom repeat" };
}
