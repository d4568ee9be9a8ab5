/** The charts of comparison.html. */
import { clamp } from "es-toolkit";
import { dollars, wholeNumber } from "../../src/base/format.ts";
import { html, type Markup } from "../../src/report/html/markup.ts";
import { bar, htmlTable, svgPercent } from "../../src/report/html/parts.ts";
import { drawPlot, type PlotPoint } from "../../src/report/html/plot.ts";
import { type Compared, type Difference, STARTING_PROMPT_LABEL } from "./result.ts";
import { type ComparisonRow, labelText, latencyText, scoreText, tableRows } from "./words.ts";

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

/** Draws a dot at `value`, a band around it, and a line at `zero`. Positions are fractions of the chart's width. */
function intervalPlot(value: number, [from, to]: [number, number], zero: number): Markup {
  const x = (fraction: number) => svgPercent(clamp(fraction, 0, 1));
  return html`<svg class="span" aria-hidden="true"><line class="axis" x1="0" x2="100%" y1="8" y2="8"/>
    <line class="zero" x1="${x(zero)}" x2="${x(zero)}" y1="-8" y2="24"/>
    <line class="reach" x1="${x(from)}" x2="${x(to)}" y1="8" y2="8"/><circle cx="${x(value)}" cy="8" r="4"/></svg>`;
}

/** Draws one pair's gain and interval. All pairs use the same scale. */
export function gainChart({ differences }: Compared, { gain, interval, verdict }: Difference): Markup {
  const bounds = [0, ...differences.flatMap((pair) => pair.interval)];
  const x = (value: number) => (value - Math.min(...bounds)) / (Math.max(...bounds) - Math.min(...bounds));
  const tone = { better: "is-good", worse: "is-bad", inconclusive: "is-unsure" }[verdict];
  return html`<div class="${tone}">${intervalPlot(x(gain), [x(interval[0]), x(interval[1])], x(0))}</div>`;
}

export function scoreChart(compared: Compared): Markup {
  const rows = tableRows(compared).map((row) => {
    const { testScore, deviation } = row;
    const band: [number, number] = [testScore - (deviation ?? 0), testScore + (deviation ?? 0)];
    return [labelText(row), intervalPlot(testScore, band, compared.start.testScore), scoreText(row)];
  });
  return htmlTable("Test score", ["Test score", "0 to 100%", ""], rows);
}

export function measureCharts(compared: Compared): Markup {
  const panel = (
    title: string,
    rows: ComparisonRow[],
    measure: (row: ComparisonRow) => number,
    format: (n: number) => string,
  ) => {
    const max = Math.max(...rows.map(measure)) || 1;
    const lines = rows.map((row) => [
      row.label,
      bar(measure(row) / max, row.label === STARTING_PROMPT_LABEL ? "before" : "after"),
      format(measure(row)),
    ]);
    return html`<div>${htmlTable(title, [title, "", ""], lines)}</div>`;
  };
  const [allRows, optimizerRows] = [tableRows(compared), compared.optimizers];
  return html`<div class="pair panels">${panel("Characters", allRows, (row) => row.length, wholeNumber)}
    ${panel("Latency", allRows, (row) => row.medianLatencyMs, latencyText)}
    ${panel("Calls alone", optimizerRows, (row) => row.calls, wholeNumber)}
    ${panel("Cost alone", optimizerRows, (row) => row.costUsd, dollars)}</div>`;
}

export function lengthPlot(compared: Compared): Markup {
  const dots = tableRows(compared).map(
    ({ label, length, testScore }): PlotPoint => ({
      label,
      length,
      score: 100 * testScore,
      kind: label === STARTING_PROMPT_LABEL ? "start" : "winner",
      wins: 0.05,
    }),
  );
  return html`<figure>${drawPlot(dots, "wide", "Test score")}${drawPlot(dots, "narrow", "Test score")}
    <figcaption class="small">Higher and further left is better.</figcaption></figure>`;
}
