/** Draws an SVG scatter plot of each winner's test score against its length. */
import { mean, range } from "es-toolkit";
import { wholeNumber } from "../../src/base/format.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import type { BenchmarkResult, PromptTestScores } from "./compare-with-gepa.ts";
import { runsByOptimizer } from "./tables.ts";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [520, 320, 50, 30, 64, 48];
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

function shapesOf(result: BenchmarkResult): string[] {
  const series: [string, PromptTestScores[]][] = [["starting prompt", [result.start]], ...runsByOptimizer(result)];
  const dots = series.flatMap(([, runs], seriesIndex) =>
    runs.map(({ prompt, scores }) => ({ seriesIndex, length: promptLength(prompt), score: 100 * mean(scores) })),
  );
  const scores = dots.map(({ score }) => score);
  const [low, high] = [5 * Math.ceil(Math.min(...scores) / 5) - 5, 5 * Math.floor(Math.max(...scores) / 5) + 5];
  const tickSpacing = 100 * Math.ceil(Math.max(1, ...dots.map(({ length }) => length)) / TICKS / 100);
  const x = (length: number) => LEFT + ((WIDTH - LEFT - RIGHT) * length) / (TICKS * tickSpacing);
  const y = (score: number) => TOP + ((HEIGHT - TOP - BOTTOM) * (high - score)) / (high - low);
  const gridScores = range(Math.max(0, low), Math.min(100, high) + 1, high - low > 40 ? 10 : 5);
  return [
    text(LEFT, 22, `Test score on ${result.task}`, "start"),
    ...series.flatMap(([name], seriesIndex) => {
      const left = LEFT + 6 + 125 * seriesIndex;
      return [marker(left, 40, seriesIndex), text(left + 12, 44, name, "start")];
    }),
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

export function plotWinners(result: BenchmarkResult): string {
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    "<title>Each search's winner: its test score against its length</title>",
    `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
    ...shapesOf(result),
    "</svg>",
  ].join("\n")}\n`;
}
