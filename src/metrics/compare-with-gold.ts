/** Scores an answer against a row's gold: one text, several accepted texts, or one text for each field. */

import { acceptedAnswers, listIn } from "./accepted.ts";
import { isBlank } from "./gold.ts";
import { asText, objectsIn, valueAt } from "./json.ts";
import { correct, type MetricResult, meanOfFields } from "./metric.ts";
import { type GoldSpec, metricOf } from "./metrics.ts";
import type { Gold } from "./row.ts";
import { plain, quote, quoteSome } from "./text.ts";

export function compareWithGold(metric: GoldSpec, answer: string, gold: Gold): MetricResult {
  if (typeof gold !== "string") return scoreFields(metric, answer, gold);
  // Skip the shortcut in `scoreText`, which ignores letter case: in JSON keys, case matters.
  if (metric.name === "json") return metricOf(metric).mark(metric, answer, gold);
  // If the student answered with a list, compare it with the whole gold list, not with each item.
  const accepted = listIn(answer) ? [gold] : acceptedAnswers(metric, gold);
  const best = accepted
    .map((expected) => scoreText(metric, answer, expected))
    .reduce((best, result) => (result.score > best.score ? result : best));
  if (accepted.length === 1 || best.score === 1) return best;
  return { ...best, feedback: `${best.feedback} Any one of these is accepted: ${quoteSome(accepted)}.` };
}

function scoreText(metric: GoldSpec, answer: string, gold: string, field?: string): MetricResult {
  if (plain(answer) === plain(gold)) return correct(answer);
  if (isBlank(answer)) return { score: 0, feedback: `Expected ${quote(gold)} but the answer is empty.` };
  if (isBlank(gold)) return { score: 0, answer, feedback: `Expected no value but got ${quote(answer)}.` };
  return metricOf(metric).mark(metric, answer, gold, field);
}

function scoreFields(metric: GoldSpec, text: string, gold: Record<string, string>): MetricResult {
  const fields = Object.keys(gold);
  const object = objectsIn(text).findLast((found) => fields.some((field) => valueAt(found, field) !== undefined));
  if (object === undefined) {
    return { score: 0, feedback: `The reply has no valid JSON object with the fields ${quoteSome(fields)}.` };
  }
  const results = Object.entries(gold).map(([field, expected]) => {
    const value = valueAt(object, field);
    const { score, feedback } = scoreText(metric, asText(value, expected), expected, field);
    return { score, feedback: `Field ${quote(field)}${value === undefined ? " is missing." : `: ${feedback}`}` };
  });
  return meanOfFields(results, JSON.stringify(object));
}
