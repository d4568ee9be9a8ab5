import { isPlainObject } from "es-toolkit";
import { z } from "zod";
import { jsonObjectsIn, parseJson, valueAt } from "../json.ts";
import { correctResult, defineMetric, errorBelowSetting, type MetricResult, meanOfFields } from "../metric.ts";
import { normalizeText, quoteList, quoteShort } from "../text.ts";

const settings = z.strictObject({
  name: z.literal("json").describe("The share of the gold JSON's fields that the reply's JSON has right."),
  ignoreOrder: z.boolean().default(false).describe("Whether a list may hold its items in any order."),
  errorBelow: errorBelowSetting(1),
});
type Spec = z.output<typeof settings>;

/** Deeper values are not read, so that a reply with endless nested brackets cannot overflow the stack. */
const MAX_DEPTH = 50;

export const json = defineMetric(settings, {
  describe: ({ ignoreOrder }) =>
    "It is compared as JSON with the expected answer, field by field, ignoring letter case in values and extra fields; " +
    `a list must have the same items, in ${ignoreOrder ? "any" : "the same"} order.`,

  goldKey: (gold) => canonical(jsonOrText(gold), false),

  checkGold(_spec, gold, field) {
    const value = parseJson(gold);
    if (field !== undefined || Array.isArray(value) || isPlainObject(value)) return undefined;
    return {
      cause: `The answer ${quoteShort(gold)} is not a JSON object or list, but the metric is "json".`,
      fix: 'Write JSON with double quotes, such as {"team": "billing"}, or map fields to columns under "answer".',
    };
  },

  score(spec, answer, gold, field) {
    if (field !== undefined) return { answer, ...scoreValue(spec, jsonOrText(answer), jsonOrText(gold)) };
    const expected = parseJson(gold);
    return isPlainObject(expected) && Object.keys(expected).length > 0
      ? scoreObject(spec, answer, expected)
      : scoreWhole(spec, answer, expected);
  },
});

function jsonOrText(text: string): unknown {
  const value = parseJson(text);
  return value === undefined ? text : value;
}

/** Returns equal text for values that mean the same: 3 and "3"; "Bug" and "bug"; null, "" and an absent field. */
export function canonical(value: unknown, ignoreOrder: boolean, depth = 0): string {
  if (typeof value !== "object" || value === null) {
    const text = normalizeText(String(value ?? ""));
    return JSON.stringify(/^-?(?:0|[1-9]\d{0,14})\.\d+$/.test(text) ? String(Number(text)) : text);
  }
  if (depth > MAX_DEPTH) return "...";
  const canonicalItem = (item: unknown) => canonical(item, ignoreOrder, depth + 1);
  if (Array.isArray(value)) return `[${ignoreOrder ? value.map(canonicalItem).sort() : value.map(canonicalItem)}]`;
  const fields = Object.entries(value).map(([key, item]) => `${JSON.stringify(key)}:${canonicalItem(item)}`);
  return `{${fields.filter((field) => !field.endsWith(':""')).sort()}}`;
}

function show(value: unknown): string {
  const text = JSON.stringify(value ?? null);
  return text.length > 160 ? `${text.slice(0, 157)}...` : text;
}

function scoreValue({ ignoreOrder }: Spec, actual: unknown, expected: unknown): MetricResult {
  const agree = (anyOrder: boolean) => canonical(actual, anyOrder) === canonical(expected, anyOrder);
  if (agree(ignoreOrder)) return { score: 1, feedback: "Correct." };
  const hint = agree(true) ? " Only the order differs." : "";
  return {
    score: 0,
    feedback: `Expected ${show(expected)} but got ${actual === undefined ? "nothing" : show(actual)}.${hint}`,
  };
}

/** Returns every nested value that is not an object with fields, together with its path of keys. */
function leavesOf(value: unknown, path: string[] = []): { path: string[]; value: unknown }[] {
  const entries = isPlainObject(value) && path.length < MAX_DEPTH ? Object.entries(value) : [];
  return entries.length === 0 ? [{ path, value }] : entries.flatMap(([key, item]) => leavesOf(item, [...path, key]));
}

function scoreObject(spec: Spec, text: string, gold: Record<string, unknown>): MetricResult {
  const keys = Object.keys(gold);
  const object = jsonObjectsIn(text).findLast((found) => keys.some((key) => valueAt(found, key) !== undefined));
  if (object === undefined) {
    return { score: 0, feedback: `The reply has no valid JSON object with the fields ${quoteList(keys)}.` };
  }
  const results = leavesOf(gold).map(({ path, value }) => {
    const actual = path.reduce(valueAt, object);
    const { score, feedback } = scoreValue(spec, actual, value);
    return { path, expected: value, actual, score, feedback: `Field ${quoteShort(path.join("."))}: ${feedback}` };
  });
  return meanOfFields(results, JSON.stringify(object));
}

/** Scores a list or an empty object as 0 or 1, because it has no fields to give partial credit for. */
function scoreWhole(spec: Spec, text: string, gold: unknown): MetricResult {
  const [kind, open, close] = Array.isArray(gold) ? ["list", "[", "]"] : ["object", "{", "}"];
  const fenced = text.split(/```\w*/).filter((_, index) => index % 2 === 1);
  const unfenced = [
    text.slice(text.indexOf(open), text.lastIndexOf(close) + 1),
    text.slice(text.lastIndexOf("\n") + 1),
  ];
  const answer = [...fenced.toReversed(), ...unfenced].find(
    (snippet) => snippet.trim().startsWith(open) && parseJson(snippet) !== undefined,
  );
  if (answer === undefined) return { score: 0, feedback: `The reply has no valid JSON ${kind}.` };
  const result = scoreValue(spec, parseJson(answer), gold);
  return result.score === 1 ? correctResult(answer.trim()) : { ...result, answer: answer.trim() };
}
