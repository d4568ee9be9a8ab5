/** Draws an SVG timeline of each search's student calls and reflection calls. */
import { partition } from "es-toolkit";
import type { MeasuredRun } from "./run-optimizer.ts";
import type { LoggedCall } from "./server.ts";

const [WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT, BAR_HEIGHT] = [720, 130, 60, 40, 30, 18];
const [STUDENT_COLOR, REFLECTION_COLOR] = ["#1f6feb", "#e3a008"];

/** Merges calls that overlap in time into one interval. */
function busyIntervals(calls: LoggedCall[]): { from: number; to: number }[] {
  const intervals: { from: number; to: number }[] = [];
  for (const { arrivedAt, latencyMs } of calls) {
    const last = intervals.at(-1);
    if (last && arrivedAt <= last.to) last.to = Math.max(last.to, arrivedAt + latencyMs);
    else intervals.push({ from: arrivedAt, to: arrivedAt + latencyMs });
  }
  return intervals;
}

const rect = (x: number, y: number, width: number, height: number, fill: string) =>
  `<rect x="${x.toFixed(1)}" y="${y}" width="${width.toFixed(1)}" height="${height}" fill="${fill}"/>`;
const text = (x: number, y: number, content: string) => `<text x="${x.toFixed(1)}" y="${y}">${content}</text>`;

export function plotTimelines(searches: { label: string; outcome: MeasuredRun }[]): string {
  const scale = (WIDTH - LEFT - RIGHT) / Math.max(...searches.map(({ outcome }) => outcome.chosen - outcome.began));
  const rows = searches.flatMap(({ label, outcome: { began, chosen, calls } }, index) => {
    const y = TOP + index * ROW_HEIGHT;
    const bars = (roleCalls: LoggedCall[], fill: string) =>
      busyIntervals(roleCalls).map(({ from, to }) =>
        rect(LEFT + (from - began) * scale, y, (to - from) * scale, BAR_HEIGHT, fill),
      );
    const [student, reflection] = partition(calls, ({ kind }) => kind === "student");
    return [
      text(12, y + 14, label),
      ...bars(reflection, REFLECTION_COLOR),
      ...bars(student, STUDENT_COLOR),
      text(LEFT + (chosen - began) * scale + 6, y + 14, `${((chosen - began) / 1000).toFixed(1)} s`),
    ];
  });
  const height = TOP + searches.length * ROW_HEIGHT;
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13">`,
    "<title>The calls of each search over time, on a simulated server</title>",
    rect(0, 0, WIDTH, height, "#fff"),
    text(12, 23, "Simulated"),
    rect(LEFT, 12, 12, 12, STUDENT_COLOR),
    text(LEFT + 18, 23, "Student calls"),
    rect(LEFT + 120, 12, 12, 12, REFLECTION_COLOR),
    text(LEFT + 138, 23, "Reflection calls"),
    ...rows,
    "</svg>",
  ].join("\n")}\n`;
}
