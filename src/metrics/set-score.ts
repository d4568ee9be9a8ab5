/** The score of a set of rows. Under `macro-f1` it is no mean, so nothing else may average rows' scores. */
import { mean, meanBy } from "es-toolkit";
import { acceptedAnswers } from "./accepted.ts";
import type { Grade } from "./grade.ts";
import { choiceKey } from "./mentions.ts";
import type { MetricSpec } from "./metrics.ts";
import type { Gold } from "./row.ts";

export interface Labels {
  gold: string;
  /** One for each sample. Null where the reply named no label. */
  picks: (string | null)[];
}

/** What a row adds to its set's score. A stored row score is one, and a bare number stands for `{ score }`. */
export type ScoreValue = number | { score: number; labels?: Labels };

export const scoreIn = (mark: ScoreValue): number => (typeof mark === "object" && mark !== null ? mark.score : mark);

/** Nothing, unless the rows were scored by `macro-f1`. */
export function labelsIn(marks: readonly ScoreValue[]): Labels[] | undefined {
  const labels = marks.flatMap((mark) => (typeof mark === "object" && mark.labels ? [mark.labels] : []));
  if (labels.length === 0) return undefined;
  if (labels.length < marks.length) throw new RangeError("Rows of one set were scored by different metrics.");
  return labels;
}

/** The score of these rows, which may repeat. */
export function scoreOfRows(marks: readonly ScoreValue[]): number {
  const labels = labelsIn(marks);
  return labels ? mean([...f1ByLabel(labels).values()]) : meanBy(marks, scoreIn);
}

/** Over the labels that the rows' gold answers have, so that two prompts are always judged on the same ones. */
export function f1ByLabel(rows: readonly Labels[]): Map<string, number> {
  const tallies = new Map(rows.map(({ gold }) => [gold, { hits: 0, mentions: 0 }]));
  const add = (label: string | null, mentions: number, hits: number) => {
    const tally = label === null ? undefined : tallies.get(label);
    if (!tally) return;
    tally.mentions += mentions;
    tally.hits += hits;
  };
  for (const { gold, picks } of rows) {
    add(gold, 1, 0);
    for (const pick of picks) add(pick, 1 / picks.length, pick === gold ? 1 / picks.length : 0);
  }
  return new Map([...tallies].map(([label, { hits, mentions }]) => [label, Math.min(1, (2 * hits) / mentions)]));
}

/** What a row's score must carry for `scoreOfRows`, from the grades of its samples. */
export function labelsFor(metric: MetricSpec, answer: Gold, samples: readonly Grade[]): { labels?: Labels } {
  if (metric.name !== "macro-f1" || typeof answer !== "string") return {};
  const gold = choiceKey(acceptedAnswers(metric, answer)[0] ?? answer);
  const pickOf = ({ score, outcome, answer }: Grade) =>
    score === 1 ? gold : outcome === "answered" ? choiceKey(answer) : null;
  return { labels: { gold, picks: samples.map(pickOf) } };
}
