/** Draws SVG line charts of true score against the time or the money spent. */
import { range } from "es-toolkit";
import type { Curve } from "./curves.ts";

const [PANEL_WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [300, 360, 46, 18, 100, 48];
const LEGEND_COLUMNS = 4;

/** Each series has its own dashes as well as its own colour, for colour-blind readers. */
const STROKES = [
  'stroke="#1f6feb" stroke-width="3"',
  'stroke="#1f6feb" stroke-width="1.8" stroke-dasharray="4 3"',
  'stroke="#57606a" stroke-width="1.8"',
  'stroke="#57606a" stroke-width="1.8" stroke-dasharray="2 3"',
  'stroke="#bf8700" stroke-width="1.8"',
  'stroke="#cf222e" stroke-width="1.8" stroke-dasharray="7 3"',
  'stroke="#1a7f37" stroke-width="1.8" stroke-dasharray="7 3 2 3"',
  'stroke="#8250df" stroke-width="1.8"',
  'stroke="#8250df" stroke-width="1.8" stroke-dasharray="10 3"',
];

interface Panel {
  title: string;
  series: { name: string; curve: Curve }[];
}

const text = (x: number, y: number, content: string, anchor = "middle") =>
  `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}" text-anchor="${anchor}">${content}</text>`;

/** A round distance that gives at most five ticks up to `max`. */
function tickSpacing(max: number): number {
  const power = 10 ** Math.floor(Math.log10(max / 5));
  return ([1, 2, 5].find((factor) => max / (factor * power) <= 5) ?? 10) * power;
}

function drawPanel({ title, series }: Panel, left: number, [low, high]: [number, number]): string[] {
  const max = Math.max(...series.flatMap(({ curve }) => curve.map(({ spent }) => spent)));
  const x = (spent: number) => left + LEFT + ((PANEL_WIDTH - LEFT - RIGHT) * spent) / max;
  const y = (points: number) => TOP + ((HEIGHT - TOP - BOTTOM) * (high - points)) / (high - low);
  const ticks = range(Math.floor(max / tickSpacing(max)) + 1).map((index) => index * tickSpacing(max));
  return [
    ...range(low, high + 1, 5).flatMap((points) => [
      `<path d="M${x(0)} ${y(points).toFixed(1)}H${x(max).toFixed(1)}" stroke="#d0d7de"/>`,
      text(x(0) - 6, y(points) + 4, `${points}%`, "end"),
    ]),
    ...ticks.map((tick) => text(x(tick), HEIGHT - BOTTOM + 18, String(Number(tick.toPrecision(3))))),
    text(x(max / 2), HEIGHT - 10, title),
    ...series.map(({ curve }, index) => {
      const steps = curve.map(({ spent, score }) => `H${x(spent).toFixed(1)}V${y(100 * score).toFixed(1)}`);
      return `<path d="M${x(0)} ${y(100 * (curve[0]?.score ?? 0)).toFixed(1)}${steps.join("")}" fill="none" ${STROKES[index]}/>`;
    }),
  ];
}

export function plotCurves(panels: Panel[]): string {
  const width = PANEL_WIDTH * panels.length;
  const points = panels.flatMap(({ series }) => series.flatMap(({ curve }) => curve.map(({ score }) => 100 * score)));
  const scale: [number, number] = [5 * Math.floor(Math.min(...points) / 5), 5 * Math.ceil(Math.max(...points) / 5)];
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" viewBox="0 0 ${width} ${HEIGHT}" font-family="sans-serif" font-size="13">`,
    "<title>The mean true score of each optimizer's choice, against time and against cost, on a simulated task</title>",
    `<rect width="${width}" height="${HEIGHT}" fill="#fff"/>`,
    text(LEFT, 20, "Mean true score of the chosen prompt (simulated)", "start"),
    ...(panels[0]?.series ?? []).flatMap(({ name }, index) => {
      const [x, y] = [LEFT + 215 * (index % LEGEND_COLUMNS), 38 + 18 * Math.floor(index / LEGEND_COLUMNS)];
      return [`<path d="M${x} ${y}h30" ${STROKES[index]}/>`, text(x + 36, y + 4, name, "start")];
    }),
    ...panels.flatMap((panel, index) => drawPanel(panel, index * PANEL_WIDTH, scale)),
    "</svg>",
  ].join("\n")}\n`;
}
