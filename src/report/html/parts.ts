/** Pieces that several sections use. */

import { count } from "../../base/format.ts";
import { hintIn } from "../../metrics/mismatch.ts";
import { whole } from "../measures.ts";
import type { Excerpt, ShownReply, ShownRow, Some } from "../report.ts";
import { type Content, html, type Markup } from "./markup.ts";

export interface Section {
  id: string;
  title: string;
  /** For the list of contents. */
  short: string;
  body: Markup;
}

/** Users' and models' text. It keeps its line breaks, and its direction stays within it. */
export const text = ({ text, leftOut }: Excerpt): Markup =>
  html`<div class="text" dir="auto">${text}</div>${leftOut > 0 && html`<p class="small">${count(leftOut, "character")} left out.</p>`}`;

export const promptBlock = (content: Content, kind: "" | "whole" = ""): Markup =>
  html`<div class="prompt text ${kind}" dir="auto">${content}</div>`;

export const fold = (summary: Content, body: Content, { open = false, prints = false } = {}): Markup =>
  html`<details class="${prints && "prints"}"${open && html` open`}><summary>${summary}</summary>${body}</details>`;

export const leftOut = ({ shown, total }: Some<unknown>, noun: string): Content =>
  total > shown.length &&
  html`<p class="small">Showing ${whole(shown.length)} of ${count(total, noun)}. ${whole(total - shown.length)} left out.</p>`;

export const share = (part: number): string => `${(100 * part).toFixed(2)}%`;

/** Drawn in SVG, as the page's policy allows no style attribute. Its figure always stands beside it. */
export const bar = (part: number, kind: "before" | "after" | "good"): Markup =>
  html`<svg class="bar" aria-hidden="true"><rect class="track" width="100%" height="100%" rx="3"/><rect class="${kind}" width="${share(part)}" height="100%" rx="3"/></svg>`;

/** The first cell of a row is its heading. The others hold figures. */
export function table(caption: string, headings: Content[], rows: Content[][]): Markup {
  const line = ([first, ...cells]: Content[]) =>
    html`<tr><th scope="row">${first}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`;
  return html`<table><caption class="unseen">${caption}</caption>
    <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>${rows.map(line)}</tbody></table>`;
}

function replyCell(name: string, shown: ShownReply, expected: Excerpt | null): Markup {
  const { reply, earlier = [], score, passed, feedback } = shown;
  const steps = earlier.map((one) => html`<div class="small">Step <code>${one.step}</code>${text(one.reply)}</div>`);
  // The gold and the reply are in view, so feedback that only quotes them is noise.
  const repeats = feedback.text !== "" && hintIn(feedback.text, expected?.text ?? "", reply.text) === "";
  const mark = Number.isInteger(score) ? (passed ? "right" : "wrong") : `scores ${score.toFixed(2)}`;
  return html`<div><dt>${name} <span class="${passed ? "good" : "bad"}">${mark}</span></dt>
    <dd>${reply.text.trim() === "" ? html`<p class="small">Empty reply</p>` : text(reply)}
    ${score < 1 && !repeats && html`<div class="small">${text(feedback)}</div>`}${steps.length > 0 && fold("Earlier steps", steps)}</dd></div>`;
}

function rowItem({ source, input, expected, before, after, doubts }: ShownRow, beforeName: string): Markup {
  return html`<li><p class="source"><bdi>${source}</bdi></p>${text(input)}<dl>
    ${expected && html`<div><dt>${doubts ? "Labelled" : "Expected"}</dt><dd>${text(expected)}</dd></div>`}
    ${before && replyCell(beforeName, before, expected)}${after && replyCell("Winner", after, expected)}
    ${doubts && html`<div class="double"><dt>In doubt because</dt><dd>${doubts.map(text)}</dd></div>`}</dl></li>`;
}

const rowItems = (rows: readonly ShownRow[], beforeName: string) =>
  html`<ol class="rows">${rows.map((row) => rowItem(row, beforeName))}</ol>`;

/** Rows past the first `inView` are folded away. */
export function rowList(rows: Some<ShownRow>, beforeName: string, inView = Number.POSITIVE_INFINITY): Markup {
  const rest = rows.shown.length > inView + 1 ? rows.shown.slice(inView) : [];
  return html`${rowItems(rows.shown.slice(0, rows.shown.length - rest.length), beforeName)}
    ${rest.length > 0 && fold(count(rest.length, "more row"), [rowItems(rest, beforeName), leftOut(rows, "row")], { prints: true })}
    ${rest.length === 0 && leftOut(rows, "row")}`;
}
