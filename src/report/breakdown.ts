/** The test scores, label by label or field by field. */
import { isPlainObject, mapValues, meanBy, sortBy, uniq } from "es-toolkit";
import { compareWithGold } from "../metrics/compare-with-gold.ts";
import type { Grade } from "../metrics/grade.ts";
import { objectsIn, parseJson, valueAt } from "../metrics/json.ts";
import { type GoldSpec, usesGold } from "../metrics/metrics.ts";
import { weightedMean } from "../metrics/mix.ts";
import type { Gold, Row } from "../metrics/row.ts";
import { f1ByLabel, type Labels } from "../metrics/set-score.ts";
import type { MetricSpec } from "../metrics/settings.ts";
import { type Breakdown, type GroupScore, some } from "./report.ts";
import { goldText } from "./row-text.ts";

type Marked = Pick<Grade, "score" | "answer"> & { labels?: Labels };

export interface TestedRow {
  row: Row;
  before: Marked;
  after: Marked;
}

type Side = "before" | "after";
type Part = GoldSpec & { weight: number };

const MAX_GROUPS = 40;
const MAX_LABEL = 80;

/** Answers are labels when they are short and repeat. */
export function labelsAmong(answers: readonly string[]): string[] {
  const golds = answers.filter(Boolean);
  const labels = uniq(golds);
  return labels.length <= golds.length / 2 && labels.every((label) => label.length <= MAX_LABEL) ? labels : [];
}

function meansByLabel(tested: readonly TestedRow[], metric: MetricSpec): GroupScore[] {
  const labelOf = ({ row, before, after }: TestedRow) => goldText(row.answer, metric, [before.answer, after.answer]);
  const members = new Map(labelsAmong(tested.map(labelOf)).map((label) => [label, [] as TestedRow[]]));
  for (const one of tested) members.get(labelOf(one))?.push(one);
  return [...members].map(([name, rows]) => {
    const score = (side: Side) => meanBy(rows, (one) => one[side].score);
    return { name, rows: rows.length, before: score("before"), after: score("after") };
  });
}

/** The very figures that macro-F1 is the mean of. */
function f1sByLabel(tested: readonly TestedRow[], metric: GoldSpec): GroupScore[] {
  const f1s = (side: Side) => f1ByLabel(tested.flatMap((one) => one[side].labels ?? []));
  const after = f1s("after");
  return [...f1s("before")].map(([label, before]) => {
    const rows = tested.filter((one) => one.before.labels?.gold === label);
    const name = goldText(rows[0]?.row.answer ?? label, metric);
    return { name, rows: rows.length, before, after: after.get(label) ?? 0 };
  });
}

/** A judge or a custom metric scores a whole reply, so it says nothing of one field. */
function partsByField(metric: MetricSpec, gold: Gold): Part[] {
  const parts = metric.name === "mix" ? metric.parts : [{ ...metric, weight: 1 }];
  return parts.filter((part): part is Part => usesGold(part) && (typeof gold !== "string" || part.name === "json"));
}

/** For each field, a gold answer that asks for that field alone. */
function goldsByField(gold: Gold): Record<string, Gold> {
  if (typeof gold !== "string") return mapValues(gold, (text, field) => ({ [field]: text }));
  const object = parseJson(gold);
  return isPlainObject(object) ? mapValues(object, (value, field) => JSON.stringify({ [field]: value })) : {};
}

/** Marks the stored answer again, against one field of the gold. */
function fieldScore(parts: Part[], field: string, gold: Gold, { score, answer }: Marked): number {
  const object = objectsIn(answer).at(-1);
  if (object === undefined) return score === 1 ? 1 : 0;
  const alone = JSON.stringify({ [field]: valueAt(object, field) ?? null });
  return weightedMean(parts, (part) => compareWithGold(part, alone, gold).score);
}

function byField(tested: readonly TestedRow[], metric: MetricSpec): GroupScore[] {
  const scores = new Map<string, Record<Side, number>[]>();
  for (const { row, before, after } of tested) {
    const parts = partsByField(metric, row.answer);
    for (const [field, gold] of parts.length > 0 ? Object.entries(goldsByField(row.answer)) : []) {
      const score = (marked: Marked) => fieldScore(parts, field, gold, marked);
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

/** Losses come first, so that a long list never hides one behind gains. */
export function breakdownOf(tested: readonly TestedRow[], metric: MetricSpec): Breakdown | null {
  const fields = byField(tested, metric);
  const byLabel = () => (metric.name === "macro-f1" ? f1sByLabel(tested, metric) : meansByLabel(tested, metric));
  const groups = fields.length > 1 ? fields : byLabel();
  if (groups.length < 2) return null;
  const ordered = sortBy(groups, [({ before, after }) => Math.min(0, after - before), ({ rows }) => -rows, "name"]);
  return {
    by: fields.length > 1 ? "field" : "label",
    measure: metric.name === "macro-f1" ? "F1" : "mean score",
    groups: some(ordered, MAX_GROUPS),
  };
}
