/** A column that gives the answer away makes every prompt look perfect. */
import { countBy, groupBy, sumBy, uniq, zip } from "es-toolkit";
import { fold } from "../../src/task-file/text.ts";
import { isPrediction, nameRank } from "./answer.ts";
import { type Column, labelsOf, shareOf } from "./column.ts";

type Pair = [value: string, answer: string];

/** With fewer rows, chance alone lines columns up. */
const MIN_ROWS = 10;

const HINDSIGHT =
  /\b(explanations?|rationale|reasoning|justification|solution|resolution|notes?|comments?|remarks?|confidence|annotator|labell?er|reviewer|(labell?ed|reviewed|resolved) by)\b|^(reason|why|split)$/;

export function leakByName(column: Column, answer: Column): string | undefined {
  if (isPrediction(column)) return "its name suggests a model's answer";
  // "Answer A" and "Answer choices" are part of the question.
  const derived = column.phrase.replace(/ (id|name|text|code|index|idx|description|raw)$/, "") === answer.phrase;
  if (nameRank(column) >= 3 || derived) return "its name suggests another form of the answer";
  return HINDSIGHT.test(column.phrase) ? "its name suggests that it was written with the answer in hand" : undefined;
}

export function leakByValues(column: Column, answer: Column): string | undefined {
  const pairs = zip(column.sample, answer.sample)
    .filter(([, gold]) => gold !== "")
    .map(([value, gold]): Pair => [fold(value), fold(gold)]);
  if (pairs.length < MIN_ROWS) return undefined;
  const filled = pairs.filter(([value]) => value !== "");
  if (shareOf(filled, ([value, gold]) => value === gold) >= 0.7) return "it mostly equals the answer";
  if (!labelsOf(answer.values)) return undefined;
  if (settles(pairs)) return "its value settles the answer";
  if (settles(pairs.map(([value, gold]) => [String(value === ""), gold])))
    return "whether it is filled settles the answer";
  return spellsOut(filled) ? "it spells out the answer" : undefined;
}

const missesOf = (pairs: readonly Pair[]) =>
  pairs.length - Math.max(...Object.values(countBy(pairs, ([, gold]) => `=${gold}`)));

/** A few recurring values, each of which goes with one label. */
function settles(pairs: readonly Pair[]): boolean {
  const groups = Object.values(groupBy(pairs, ([value]) => `=${value}`));
  const labels = uniq(pairs.map(([, gold]) => gold)).length;
  const recurring = groups.length <= 3 * labels && pairs.length - groups.length >= MIN_ROWS / 2;
  return recurring && missesOf(pairs) >= 3 && sumBy(groups, missesOf) <= 0.05 * missesOf(pairs);
}

/** It names its own row's label and no other, where a list of options would name them all. */
function spellsOut(pairs: readonly Pair[]): boolean {
  const spaced = (text: string) => ` ${text.replace(/[^\p{L}\p{N}]+/gu, " ").trim()} `;
  const labels = uniq(pairs.map(([, gold]) => spaced(gold)));
  const alone = ([value, gold]: Pair) => {
    const [text, own] = [spaced(value), spaced(gold)];
    return text.includes(own) && labels.every((label) => own.includes(label) || !text.includes(label));
  };
  return pairs.length >= MIN_ROWS && shareOf(pairs, alone) >= 0.9;
}
