/** The test scores, label by label or field by field. */
import { isPlainObject, mapValues, meanBy, sortBy, uniq } from "es-toolkit";
import { compareWithGold } from "../metrics/compare-with-gold.ts";
import type { Grade } from "../metrics/grade.ts";
import { jsonObjectsIn, parseJson, valueAt } from "../metrics/json.ts";
import { type GoldSpec, usesGold } from "../metrics/metrics.ts";
import { weightedMean } from "../metrics/mix.ts";
import type { Gold, Row } from "../metrics/row.ts";
import { f1ByLabel, type RowLabels } from "../metrics/set-score.ts";
import type { MetricSpec } from "../metrics/settings.ts";
import { type Breakdown, type GroupScore, limitList } from "./report.ts";
import { goldText } from "./row-text.ts";

type GradedAnswer = Pick<Grade, "score" | "answer"> & { labels?: RowLabels };

export interface TestedRow {
  row: Row;
  before: GradedAnswer;
  after: GradedAnswer;
}

type Side = "before" | "after";
type Part = GoldSpec & { weight: number };

const MAX_GROUPS = 40;
const MAX_LABEL_CHARACTERS = 80;

/** Returns the distinct answers if they are short and repeat, as labels do. Otherwise returns an empty list. */
export function labelsAmong(answers: readonly string[]): string[] {
  const golds = answers.filter(Boolean);
  const labels = uniq(golds);
  return labels.length <= golds.length / 2 && labels.every((label) => label.length <= MAX_LABEL_CHARACTERS)
    ? labels
    : [];
}

function meansByLabel(tested: readonly TestedRow[], metric: MetricSpec): GroupScore[] {
  const labelOf = ({ row, before, after }: TestedRow) => goldText(row.answer, metric, [before.answer, after.answer]);
  const members = new Map(labelsAmong(tested.map(labelOf)).map((label) => [label, [] as TestedRow[]]));
  for (const testedRow of tested) members.get(labelOf(testedRow))?.push(testedRow);
  return [...members].map(([name, rows]) => {
    const score = (side: Side) => meanBy(rows, (testedRow) => testedRow[side].score);
    return { name, rows: rows.length, before: score("before"), after: score("after") };
  });
}

/** The F1 of each label. Macro-F1 is the mean of these values. */
function f1sByLabel(tested: readonly TestedRow[], metric: GoldSpec): GroupScore[] {
  const f1s = (side: Side) => f1ByLabel(tested.flatMap((testedRow) => testedRow[side].labels ?? []));
  const after = f1s("after");
  return [...f1s("before")].map(([label, before]) => {
    const rows = tested.filter((testedRow) => testedRow.before.labels?.gold === label);
    const name = goldText(rows[0]?.row.answer ?? label, metric);
    return { name, rows: rows.length, before, after: after.get(label) ?? 0 };
  });
}

/** Returns the metric's parts that can score a single field. Judges and custom metrics only score whole replies. */
function partsByField(metric: MetricSpec, gold: Gold): Part[] {
  const parts = metric.name === "mix" ? metric.parts : [{ ...metric, weight: 1 }];
  return parts.filter((part): part is Part => usesGold(part) && (typeof gold !== "string" || part.name === "json"));
}

/** Splits a gold answer into one gold answer per field. */
function goldsByField(gold: Gold): Record<string, Gold> {
  if (typeof gold !== "string") return mapValues(gold, (text, field) => ({ [field]: text }));
  const object = parseJson(gold);
  return isPlainObject(object) ? mapValues(object, (value, field) => JSON.stringify({ [field]: value })) : {};
}

/** Grades the stored answer again, against one field of the gold answer. */
function fieldScore(parts: Part[], field: string, gold: Gold, { score, answer }: GradedAnswer): number {
  const object = jsonObjectsIn(answer).at(-1);
  if (object === undefined) return score === 1 ? 1 : 0;
  const fieldJson = JSON.stringify({ [field]: valueAt(object, field) ?? null });
  return weightedMean(parts, (part) => compareWithGold(part, fieldJson, gold).score);
}

function byField(tested: readonly TestedRow[], metric: MetricSpec): GroupScore[] {
  const scores = new Map<string, Record<Side, number>[]>();
  for (const { row, before, after } of tested) {
    const parts = partsByField(metric, row.answer);
    for (const [field, gold] of parts.length > 0 ? Object.entries(goldsByField(row.answer)) : []) {
      const score = (graded: GradedAnswer) => fieldScore(parts, field, gold, graded);
      if (!scores.has(field)) scores.set(field, []);
      scores.get(field)?.push({ before: score(before), after: score(after) });
    }
  }
  return [...scores].map(([name, rows]) => ({
    name,
    rows: rows.length,
    before: meanBy(rows, ({ before }) => before),
    after: meanBy(rows, ({ after }) => after),
  }));
}

/** Groups whose score dropped come first, so that shortening a long list never hides them behind gains. */
export function breakdownOf(tested: readonly TestedRow[], metric: MetricSpec): Breakdown | null {
  const fields = byField(tested, metric);
  const byLabel = () => (metric.name === "macro-f1" ? f1sByLabel(tested, metric) : meansByLabel(tested, metric));
  const groups = fields.length > 1 ? fields : byLabel();
  if (groups.length < 2) return null;
  const ordered = sortBy(groups, [({ before, after }) => Math.min(0, after - before), ({ rows }) => -rows, "name"]);
  return {
    by: fields.length > 1 ? "field" : "label",
    measure: metric.name === "macro-f1" ? "F1" : "mean score",
    groups: limitList(ordered, MAX_GROUPS),
  };
}
