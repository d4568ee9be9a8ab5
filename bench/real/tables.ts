/** Formats one task's results as the Markdown tables of docs/benchmarks.md. */
import { mean, meanBy, unzip } from "es-toolkit";
import { percent, points } from "../../src/base/format.ts";
import { whole } from "../../src/report/measures.ts";
import { gainInterval } from "../../src/statistics/interval.ts";
import { lengthOf } from "../../src/task/prompt-text.ts";
import { table } from "../markdown-table.ts";
import type { Duel, Tested } from "./duel.ts";
import type { Search, Tally } from "./search.ts";

type OptimizerRuns = (Search & Tested)[];

export const sidesOf = ({ optimizer, seeds }: Duel): [name: string, runs: OptimizerRuns][] => [
  [optimizer.name, seeds.map(({ ours }) => ours)],
  ["gepa", seeds.map(({ gepa }) => gepa)],
];

const meanLength = (runs: Tested[]) => meanBy(runs, ({ prompt }) => lengthOf(prompt));
const rowMeans = (runs: Tested[]) => unzip(runs.map(({ scores }) => scores)).map(mean);

/** Formats the mean, followed by each seed's value in brackets if there are several seeds. */
function meanAndSeeds(values: number[], format: (value: number) => string): string {
  return values.length === 1 ? format(mean(values)) : `${format(mean(values))} (${values.map(format).join(" / ")})`;
}

function outcomeCells(runs: Tested[]): string[] {
  const scores = runs.map(({ scores }) => mean(scores));
  const lengths = runs.map(({ prompt }) => lengthOf(prompt));
  return [meanAndSeeds(scores, percent), meanAndSeeds(lengths, whole)];
}

function costCells(tallies: Tally[]): string[] {
  const average = (key: keyof Tally) => whole(meanBy(tallies, (tally) => tally[key]));
  return [average("calls"), `${average("inputTokens")} / ${average("outputTokens")}`];
}

/** Formats the gain of `runs` over `others` with its 95% interval. Pairs by row, after averaging over seeds. */
function gain(runs: Tested[], others: Tested[]): string {
  const otherMeans = rowMeans(others);
  const differences = rowMeans(runs).map((score, row) => score - (otherMeans[row] ?? 0));
  return `${points(mean(differences))} (${gainInterval(differences).map(points).join(" to ")})`;
}

export function describe(result: Duel): string {
  const { task, optimizer, rows, start, seeds } = result;
  const optimizers = sidesOf(result);
  const [ours, gepa] = [seeds.map(({ ours }) => ours), seeds.map(({ gepa }) => gepa)];
  const lengthPercent = Math.round((100 * meanLength(ours)) / meanLength(gepa));
  const gainsBySeed = seeds.map((seed) => points(mean(seed.ours.scores) - mean(seed.gepa.scores)));
  const outcomes = table(
    ["Prompt", "Test score", "Characters", "Gain in points (95% interval)"],
    [
      ["Starting", ...outcomeCells([start]), ""],
      ...optimizers.map(([name, runs]) => [name, ...outcomeCells(runs), gain(runs, [start])]),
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
    optimizers.map(([name, runs]) => [
      name,
      ...costCells(runs.map(({ student }) => student)),
      ...costCells(runs.map(({ reflection }) => reflection)),
      meanBy(runs, ({ reflection }) => reflection.cutOff).toFixed(1),
    ]),
  );
  return [
    `${task}: ${rows.train} training, ${rows.validation} validation and ${rows.test} test rows.`,
    outcomes,
    `${optimizer.name}'s score minus gepa's, in points: ${gain(ours, gepa)}; by seed, ${gainsBySeed.join(" / ")}. Its prompt is ${lengthPercent}% as long.`,
    "The 95% intervals cover the choice of test rows, for these prompts. They do not cover the variation between searches.",
    costs,
  ].join("\n\n");
}
