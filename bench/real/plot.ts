/** Draws an SVG with one scatter plot for each task: each winner's test score against its length. */
import { mean, range } from "es-toolkit";
import { wholeNumber } from "../../src/base/format.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import type { BenchmarkResult, PromptTestScores, Results } from "./result.ts";

/** The size and the margins of one task's plot. */
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [400, 250, 50, 30, 36, 48];
const LEGEND_HEIGHT = 32;
const MAX_COLUMNS = 2;
const TICKS = 4;

const text = (x: number, y: number, content: string, anchor = "middle") =>
  `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" text-anchor="${anchor}">${content}</text>`;

/** Each series has its own shape as well as its own colour, for colour-blind readers. */
const MARKERS = [
  '<path d="M-6 0H6M0-6V6" stroke="#57606a" stroke-width="2.5"/>',
  '<circle r="5.5" fill="#1f6feb" fill-opacity=".8"/>',
  '<path d="M0-6L6 5H-6Z" fill="#e3a008" fill-opacity=".8"/>',
];
const marker = (x: number, y: number, series: number) =>
  `<g transform="translate(${x.toFixed(1)} ${y.toFixed(1)})">${MARKERS[series]}</g>`;

function shapesOf({ task, start, seeds }: BenchmarkResult): string[] {
  const series: PromptTestScores[][] = [[start], seeds.map(({ ours }) => ours), seeds.map(({ gepa }) => gepa)];
  const dots = series.flatMap((runs, seriesIndex) =>
    runs.map(({ prompt, scores }) => ({ seriesIndex, length: promptLength(prompt), score: 100 * mean(scores) })),
  );
  const scores = dots.map(({ score }) => score);
  const [low, high] = [5 * Math.ceil(Math.min(...scores) / 5) - 5, 5 * Math.floor(Math.max(...scores) / 5) + 5];
  const tickSpacing = 100 * Math.ceil(Math.max(1, ...dots.map(({ length }) => length)) / TICKS / 100);
  const x = (length: number) => LEFT + ((WIDTH - LEFT - RIGHT) * length) / (TICKS * tickSpacing);
  const y = (score: number) => TOP + ((HEIGHT - TOP - BOTTOM) * (high - score)) / (high - low);
  const gridScores = range(Math.max(0, low), Math.min(100, high) + 1, high - low > 40 ? 10 : 5);
  return [
    text(LEFT, 22, `Test score on ${task}`, "start"),
    ...gridScores.flatMap((score) => [
      `<path d="M${LEFT} ${y(score).toFixed(1)}H${WIDTH - RIGHT}" stroke="#d0d7de"/>`,
      text(LEFT - 8, y(score) + 4, `${score}%`, "end"),
    ]),
    ...range(TICKS + 1).map((tick) =>
      text(x(tick * tickSpacing), HEIGHT - BOTTOM + 18, wholeNumber(tick * tickSpacing)),
    ),
    text(x((TICKS * tickSpacing) / 2), HEIGHT - 10, "Characters in the prompt"),
    ...dots.map(({ seriesIndex, length, score }) => marker(x(length), y(score), seriesIndex)),
  ];
}

export function plotWinners(results: Results): string {
  const columns = Math.min(MAX_COLUMNS, results.length);
  const [width, height] = [WIDTH * columns, LEGEND_HEIGHT + HEIGHT * Math.ceil(results.length / columns)];
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13">`,
    "<title>Each search's winner: its test score against its length</title>",
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    ...["starting prompt", results[0].optimizer.name, "gepa"].flatMap((name, series) => {
      const left = LEFT + 6 + 125 * series;
      return [marker(left, 18, series), text(left + 12, 22, name, "start")];
    }),
    ...results.flatMap((result, index) => [
      `<g transform="translate(${WIDTH * (index % columns)} ${LEGEND_HEIGHT + HEIGHT * Math.floor(index / columns)})">`,
      ...shapesOf(result),
      "</g>",
    ]),
    "</svg>",
  ].join("\n")}\n`;
}
