import { maxBy, memoize } from "es-toolkit";
import { sameGold } from "../metrics/gold.ts";
import type { Gold, Row } from "../metrics/row.ts";
import type { MetricSpec } from "../metrics/settings.ts";
import type { RowNotes } from "./row-notes.ts";
import { foldText } from "./text.ts";

/**
 * Rewrites labels that differ only in case or spacing to their most common spelling, if the metric treats the spellings
 * as equal. Changes `rows`.
 */
export function unifyLabels(rows: readonly Row[], metric: MetricSpec, notes: RowNotes): void {
  const folded = memoize(foldText);
  const keyOf = (field: string, label: string) => (field === "" ? folded(label) : `${field}\n${folded(label)}`);
  const spellings = new Map<string, Map<string, number>>();
  for (const { answer } of rows) {
    for (const [field, label] of fieldsOf(answer)) {
      const counts = spellings.get(keyOf(field, label)) ?? new Map<string, number>();
      spellings.set(keyOf(field, label), counts.set(label, (counts.get(label) ?? 0) + 1));
    }
  }

  const mostCommon = new Map<string, string | undefined>();
  for (const [key, counts] of spellings) {
    if (counts.size > 1) mostCommon.set(key, maxBy([...counts], ([, count]) => count)?.[0]);
  }
  if (mostCommon.size === 0) return;

  for (const row of rows) {
    for (const [field, label] of fieldsOf(row.answer)) {
      const spelling = mostCommon.get(keyOf(field, label)) ?? label;
      if (spelling === label || !sameGold(metric, label, spelling)) continue;
      row.answer = typeof row.answer === "string" ? spelling : { ...row.answer, [field]: spelling };
      notes.add("respelled", row.source);
    }
  }
}

const fieldsOf = (gold: Gold): [string, string][] => (typeof gold === "string" ? [["", gold]] : Object.entries(gold));
