/** The page's drawings. Each stands beside its figures. */
import { clamp } from "es-toolkit";
import { dollars } from "../../src/base/format.ts";
import { html, type Markup } from "../../src/report/html/markup.ts";
import { bar, share, table } from "../../src/report/html/parts.ts";
import { drawing, type Point } from "../../src/report/html/plot.ts";
import { whole } from "../../src/report/measures.ts";
import { type Compared, type Difference, START } from "./result.ts";
import { labelText, latency, scoreText, type TableRow, tableRows } from "./words.ts";

export const CHART_STYLE = html`
.sideways { overflow-x: auto; } tbody th { overflow-wrap: normal; }
.panels { margin-top: 1.5rem; gap: 1.5rem 2.5rem; } .panels table { table-layout: fixed; } .panels td:has(.bar) { width: auto; }
.panels :is(th, td) { padding-inline-start: .6rem; } .panels th:first-child { padding-inline-start: 0; }
.span { height: 16px; min-width: 6rem; overflow: visible; } .span circle { fill: var(--tone, var(--accent)); }
.span .reach { stroke: var(--tone, var(--accent)); stroke-width: 6; opacity: .4; }
table + .small, .panels + .small { margin-top: 1rem; }
td:has(.span) { width: 28%; vertical-align: middle; } .verdict td:has(.span) { width: 50%; }
@media screen and (max-width: 44rem) { .sideways :is(th, td):nth-child(2) { display: none; } .sideways td { white-space: normal; overflow-wrap: normal; } .verdict td:has(.span) { width: 35%; } .span { min-width: 4rem; } }
`;

/** A dot, a band around it and a line at `zero`, as shares of the width. */
function span(at: number, [from, to]: [number, number], zero: number): Markup {
  const x = (part: number) => share(clamp(part, 0, 1));
  return html`<svg class="span" aria-hidden="true"><line class="axis" x1="0" x2="100%" y1="8" y2="8"/>
    <line class="zero" x1="${x(zero)}" x2="${x(zero)}" y1="-8" y2="24"/>
    <line class="reach" x1="${x(from)}" x2="${x(to)}" y1="8" y2="8"/><circle cx="${x(at)}" cy="8" r="4"/></svg>`;
}

/** On one scale for all the pairs. */
export function gainChart({ differences }: Compared, { gain, interval, verdict }: Difference): Markup {
  const ends = [0, ...differences.flatMap((pair) => pair.interval)];
  const x = (value: number) => (value - Math.min(...ends)) / (Math.max(...ends) - Math.min(...ends));
  const tone = { better: "is-good", worse: "is-bad", inconclusive: "is-unsure" }[verdict];
  return html`<div class="${tone}">${span(x(gain), [x(interval[0]), x(interval[1])], x(0))}</div>`;
}

export function scoreChart(compared: Compared): Markup {
  const rows = tableRows(compared).map((row) => {
    const { testScore, deviation } = row;
    const band: [number, number] = [testScore - (deviation ?? 0), testScore + (deviation ?? 0)];
    return [labelText(row), span(testScore, band, compared.start.testScore), scoreText(row)];
  });
  return table("Test score", ["Test score", "0 to 100%", ""], rows);
}

export function measureCharts(compared: Compared): Markup {
  const panel = (title: string, rows: TableRow[], measure: (row: TableRow) => number, write: (n: number) => string) => {
    const most = Math.max(...rows.map(measure)) || 1;
    const lines = rows.map((row) => [
      row.label,
      bar(measure(row) / most, row.label === START ? "before" : "after"),
      write(measure(row)),
    ]);
    return html`<div>${table(title, [title, "", ""], lines)}</div>`;
  };
  const [all, searched] = [tableRows(compared), compared.optimizers];
  return html`<div class="pair panels">${panel("Characters", all, (row) => row.length, whole)}
    ${panel("Latency", all, (row) => row.medianLatencyMs, latency)}
    ${panel("Calls alone", searched, (row) => row.calls, whole)}
    ${panel("Cost alone", searched, (row) => row.costUsd, dollars)}</div>`;
}

export function lengthPlot(compared: Compared): Markup {
  const dots = tableRows(compared).map(
    ({ label, length, testScore }): Point => ({
      label,
      length,
      score: 100 * testScore,
      kind: label === START ? "start" : "winner",
      wins: 0.05,
    }),
  );
  return html`<figure>${drawing(dots, "wide", "Test score")}${drawing(dots, "narrow", "Test score")}
    <figcaption class="small">Higher and further left is better.</figcaption></figure>`;
}
