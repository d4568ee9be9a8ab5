import { mean, meanBy, unzip } from "es-toolkit";
import { percent, points } from "../../src/base/format.ts";
import { whole } from "../../src/report/measures.ts";
import { gainInterval } from "../../src/statistics/interval.ts";
import { lengthOf } from "../../src/task/prompt-text.ts";
import { table } from "../markdown-table.ts";
import type { Duel, Tested } from "./duel.ts";
import type { Search, Tally } from "./search.ts";

type Side = (Search & Tested)[];

export const sidesOf = ({ optimizer, seeds }: Duel): [name: string, runs: Side][] => [
  [optimizer.name, seeds.map(({ ours }) => ours)],
  ["gepa", seeds.map(({ gepa }) => gepa)],
];

const meanLength = (runs: Tested[]) => meanBy(runs, ({ prompt }) => lengthOf(prompt));
const rowMeans = (runs: Tested[]) => unzip(runs.map(({ scores }) => scores)).map(mean);

/** The mean, and then each seed's figure. */
function spread(values: number[], show: (value: number) => string): string {
  return values.length === 1 ? show(mean(values)) : `${show(mean(values))} (${values.map(show).join(" / ")})`;
}

function outcomeCells(runs: Tested[]): string[] {
  const scores = runs.map(({ scores }) => mean(scores));
  const lengths = runs.map(({ prompt }) => lengthOf(prompt));
  return [spread(scores, percent), spread(lengths, whole)];
}

function costCells(tallies: Tally[]): string[] {
  const average = (key: keyof Tally) => whole(meanBy(tallies, (tally) => tally[key]));
  return [average("calls"), `${average("inputTokens")} / ${average("outputTokens")}`];
}

/** Paired by row, each row's score being its mean over the seeds. */
function gain(runs: Tested[], others: Tested[]): string {
  const base = rowMeans(others);
  const differences = rowMeans(runs).map((score, row) => score - (base[row] ?? 0));
  return `${points(mean(differences))} (${gainInterval(differences).map(points).join(" to ")})`;
}

export function describe(duel: Duel): string {
  const { task, optimizer, rows, start, seeds } = duel;
  const sides = sidesOf(duel);
  const [ours, gepa] = [seeds.map(({ ours }) => ours), seeds.map(({ gepa }) => gepa)];
  const share = Math.round((100 * meanLength(ours)) / meanLength(gepa));
  const leads = seeds.map((seed) => points(mean(seed.ours.scores) - mean(seed.gepa.scores)));
  const outcomes = table(
    ["Prompt", "Test score", "Characters", "Gain in points"],
    [
      ["Starting", ...outcomeCells([start]), ""],
      ...sides.map(([name, runs]) => [name, ...outcomeCells(runs), gain(runs, [start])]),
    ],
  );
  const costs = table(
    [
      "Search",
      "Student calls",
      "Their tokens, in / out",
      "Reflection calls",
      "Their tokens, in / out",
      "Reflections cut off",
    ],
    sides.map(([name, runs]) => [
      name,
      ...costCells(runs.map(({ student }) => student)),
      ...costCells(runs.map(({ reflection }) => reflection)),
      meanBy(runs, ({ reflection }) => reflection.cutOff).toFixed(1),
    ]),
  );
  return [
    `${task}: ${rows.train} training, ${rows.validation} validation and ${rows.test} test rows.`,
    outcomes,
    `${optimizer.name} less gepa, in points: ${gain(ours, gepa)}; by seed, ${leads.join(" / ")}. Its prompt is ${share}% as long.`,
    "Intervals are 95%, over the test rows, for these prompts. They leave out how searches vary, which the seeds show.",
    costs,
  ].join("\n\n");
}
