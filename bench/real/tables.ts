/** Formats one task's results as the Markdown tables of docs/benchmarks.md. */
import { mean, meanBy, unzip } from "es-toolkit";
import { percent, points, wholeNumber } from "../../src/base/format.ts";
import { gainInterval } from "../../src/statistics/interval.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import { markdownTable } from "../markdown-table.ts";
import type { BenchmarkResult, PromptTestScores } from "./compare-with-gepa.ts";
import type { CallTally, MeasuredSearch } from "./search.ts";

type OptimizerRuns = (MeasuredSearch & PromptTestScores)[];

export const runsByOptimizer = ({ optimizer, seeds }: BenchmarkResult): [name: string, runs: OptimizerRuns][] => [
  [optimizer.name, seeds.map(({ ours }) => ours)],
  ["gepa", seeds.map(({ gepa }) => gepa)],
];

const meanLength = (runs: PromptTestScores[]) => meanBy(runs, ({ prompt }) => promptLength(prompt));
const rowMeans = (runs: PromptTestScores[]) => unzip(runs.map(({ scores }) => scores)).map(mean);

/** Formats the mean, followed by each seed's value in brackets if there are several seeds. */
function meanAndSeeds(values: number[], format: (value: number) => string): string {
  return values.length === 1 ? format(mean(values)) : `${format(mean(values))} (${values.map(format).join(" / ")})`;
}

function outcomeCells(runs: PromptTestScores[]): string[] {
  const scores = runs.map(({ scores }) => mean(scores));
  const lengths = runs.map(({ prompt }) => promptLength(prompt));
  return [meanAndSeeds(scores, percent), meanAndSeeds(lengths, wholeNumber)];
}

function costCells(tallies: CallTally[]): string[] {
  const average = (key: keyof CallTally) => wholeNumber(meanBy(tallies, (tally) => tally[key]));
  return [average("calls"), `${average("inputTokens")} / ${average("outputTokens")}`];
}

/** Formats the gain of `runs` over `others` with its 95% interval. Pairs by row, after averaging over seeds. */
function gain(runs: PromptTestScores[], others: PromptTestScores[]): string {
  const otherMeans = rowMeans(others);
  const differences = rowMeans(runs).map((score, row) => score - (otherMeans[row] ?? 0));
  return `${points(mean(differences))} (${gainInterval(differences).map(points).join(" to ")})`;
}

export function benchmarkTables(result: BenchmarkResult): string {
  const { task, optimizer, rows, start, seeds } = result;
  const optimizers = runsByOptimizer(result);
  const [ours, gepa] = [seeds.map(({ ours }) => ours), seeds.map(({ gepa }) => gepa)];
  const lengthPercent = Math.round((100 * meanLength(ours)) / meanLength(gepa));
  const gainsBySeed = seeds.map((seed) => points(mean(seed.ours.scores) - mean(seed.gepa.scores)));
  const outcomes = markdownTable(
    ["Prompt", "Test score", "Characters", "Gain in points (95% interval)"],
    [
      ["Starting", ...outcomeCells([start]), ""],
      ...optimizers.map(([name, runs]) => [name, ...outcomeCells(runs), gain(runs, [start])]),
    ],
  );
  const costs = markdownTable(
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
