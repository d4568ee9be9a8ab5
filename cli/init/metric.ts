import { attempt, isPlainObject, maxBy } from "es-toolkit";
import { acceptedAnswers } from "../../src/metrics/accepted.ts";
import { numbersIn } from "../../src/metrics/numbers.ts";
import type { MetricSpec } from "../../src/metrics/settings.ts";
import { countOf, quote } from "../../src/task/problems.ts";
import { labelsOf, shareOf, UNSPACED } from "./column.ts";

export interface MetricChoice {
  name: MetricSpec["name"];
  why: string;
  /** The possible answers, where they are a fixed set. */
  labels?: string[];
  /** The fields of answers that are JSON objects. A field's labels are written as JSON. */
  fields?: { name: string; labels?: string[] }[];
}

const SKEWED = 0.8;
/** More numbers than this are amounts that happen to repeat, and no scale. */
const MAX_SCALE = 11;
const MAX_FIELDS = 50;
/** Names and dates repeat now and then too, and a prompt that listed them would give answers away. */
const MIN_ROWS_A_LABEL = 5;

/** An amount, and not a code such as 007 or B12. */
const isNumber = (text: string) =>
  /^[-+−(]?\p{Sc}?\s?[-−]?(?!0\d)[\p{Nd}.,][\p{Nd}.,\s'/]*(e[-+]?\d+)?[%\p{Sc}]?\)?$/iu.test(text) &&
  numbersIn(text).length === 1;

function objectIn(text: string): Record<string, unknown> | undefined {
  const [, value] = text.startsWith("{") ? attempt((): unknown => JSON.parse(text)) : [];
  return isPlainObject(value) ? value : undefined;
}

function fieldLabels(values: unknown[]): string[] | undefined {
  const given = values.filter((value) => value !== undefined);
  if (!given.every((value) => value === null || typeof value === "string" || typeof value === "boolean")) return;
  const labels = labelsOf(given.map((value) => JSON.stringify(value)));
  return labels && labels.length * MIN_ROWS_A_LABEL <= given.length ? labels.map(({ text }) => text) : undefined;
}

/** `cells` are all of the file's answers, less the empty ones. */
export function proposeMetric(cells: readonly string[]): MetricChoice {
  const answers = cells.flatMap((cell) => acceptedAnswers({ name: "exact" }, cell));
  const distinct = [...new Set(answers)];
  if (distinct.every(objectIn)) {
    const objects = answers.map((answer) => objectIn(answer) ?? {});
    const names = [...new Set(objects.flatMap(Object.keys))].slice(0, MAX_FIELDS);
    const fields = names.map((name) => ({ name, labels: fieldLabels(objects.map((object) => object[name])) }));
    return { name: "json", why: "every answer is a JSON object", fields };
  }
  const numeric = distinct.every(isNumber);
  const found = labelsOf(answers);
  const commonest = found && maxBy(found, ({ rows }) => rows);
  if (found && commonest && !(shareOf(distinct, isNumber) > 0.5 && found.length > MAX_SCALE)) {
    const labels = found.map(({ text }) => text);
    const share = commonest.rows / answers.length;
    // Macro-F1 needs one label for each row.
    if (share >= SKEWED && answers.length === cells.length) {
      const why = `${Math.round(100 * share)}% of the answers are ${quote(commonest.text)}, and accuracy would reward always saying that`;
      return { name: "macro-f1", why, labels };
    }
    if (numeric && labels.some((label) => /\D/.test(label)))
      return { name: "number", why: "every answer is a number", labels };
    return { name: "choice", why: `the answers are ${countOf(labels.length, "label", "labels")}`, labels };
  }
  if (numeric) return { name: "number", why: "every answer is a number" };
  const isPhrase = (answer: string) => /\p{L}/u.test(answer) && (/\s/.test(answer) || UNSPACED.test(answer));
  return shareOf(answers, isPhrase) >= 0.25
    ? { name: "f1", why: "the answers are free text, where a part earns credit" }
    : { name: "exact", why: "the answers are single words or codes that seldom repeat" };
}
