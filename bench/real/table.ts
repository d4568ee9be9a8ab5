/** Formats the results of all tasks as the Markdown table of docs/benchmarks.md. */
import { mean, meanBy } from "es-toolkit";
import { percent, points, wholeNumber } from "../../src/base/format.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import { markdownTable } from "../markdown-table.ts";
import { meanLead } from "./lead.ts";
import type { BenchmarkResult, PromptTestScores, Results, TestedSearch } from "./result.ts";
import { CHARACTERS_PER_TOKEN } from "./search.ts";
import { PRICED_AS, searchCostUsd } from "./search-cost.ts";

type Side = "ours" | "gepa";

const HEADER = ["Task", "Prompt", "Test score", "Characters", "Student calls", "Reflection calls", "Search cost"];

const scoreOf = ({ scores }: PromptTestScores) => mean(scores);
const lengthOf = ({ prompt }: PromptTestScores) => promptLength(prompt);

/** The mean over the seeds, and then over the tasks. */
const meanOf = (results: BenchmarkResult[], side: Side, measure: (search: TestedSearch) => number) =>
  meanBy(results, ({ seeds }) => meanBy(seeds, (seed) => measure(seed[side])));

function searchCells(results: Results, side: Side): string[] {
  const average = (measure: (search: TestedSearch) => number) => meanOf(results, side, measure);
  const { seeds } = results[0];
  const bySeed = seeds.map((seed) => percent(scoreOf(seed[side]))).join(" / ");
  return [
    percent(average(scoreOf)) + (results.length === 1 && seeds.length > 1 ? ` (${bySeed})` : ""),
    wholeNumber(average(lengthOf)),
    wholeNumber(average(({ student }) => student.calls)),
    wholeNumber(average(({ reflection }) => reflection.calls)),
    `$${average(searchCostUsd).toFixed(3)}`,
  ];
}

function leadCell(results: Results): string {
  const { gain, low, high } = meanLead(results);
  return `${points(gain)} (${points(low)} to ${points(high)})`;
}

/** The three rows of one task, or of the mean over several. */
function rowsOf(title: string, results: Results): string[][] {
  const starts = results.map(({ start }) => start);
  return [
    [title, "Starting", percent(meanBy(starts, scoreOf)), wholeNumber(meanBy(starts, lengthOf)), "", "", "", ""],
    ["", results[0].optimizer.name, ...searchCells(results, "ours"), leadCell(results)],
    ["", "gepa", ...searchCells(results, "gepa"), ""],
  ];
}

export function summaryTable(results: Results): string {
  const { name } = results[0].optimizer;
  const ratio = (measure: (search: TestedSearch) => number) =>
    (meanOf(results, "ours", measure) / meanOf(results, "gepa", measure)).toFixed(2);
  const rows = [
    ...results.flatMap((result) => rowsOf(`${result.task}, ${result.rows.test} test rows`, [result])),
    ...(results.length > 1 ? rowsOf("**Mean**", results) : []),
  ];
  return [
    markdownTable([...HEADER, "Points over gepa (95% interval)"], rows),
    `On average, ${name}'s prompt is ${ratio(lengthOf)} times as long as gepa's, and its search costs ${ratio(searchCostUsd)} times as much.`,
    [
      "Figures are means over the seeds, and each seed's score follows in brackets.",
      "The intervals cover the choice of test rows, for these prompts. They do not cover the variation between searches.",
      `Costs take the student's tokens at ${PRICED_AS.student}'s price and reflection's at ${PRICED_AS.reflection}'s, with no caching.`,
      `For both optimizers, a reflection token is ${CHARACTERS_PER_TOKEN} characters of the whole request or reply.`,
    ].join("\n"),
  ].join("\n\n");
}
