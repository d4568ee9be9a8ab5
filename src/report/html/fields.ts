/** The table of the fields in which a row's JSON replies differ from its expected answer. */
import type { ShownField, ShownValue } from "../report.ts";
import { type Content, html, type Markup } from "./markup.ts";

const SIGNS = { right: "✓", wrong: "✗", differs: "≠" };
/** A longer value that is the expected one is not repeated. */
const MAX_REPEATED_CHARACTERS = 30;

const valueText = (text: string | null) =>
  text === null ? html`<i>absent</i>` : html`<span class="text" dir="auto">${text}</span>`;

function cellContent({ text, mark, score, movedTo }: ShownValue, expected: string | null): Content {
  if (movedTo !== undefined) return html`<i>out of order, at [${movedTo}]</i>`;
  const matches = mark === undefined || mark === "right";
  if (matches && text === expected && (text?.length ?? 0) > MAX_REPEATED_CHARACTERS) return html`<i>as expected</i>`;
  return [valueText(text), score !== undefined && html` <i>scores ${score.toFixed(2)}</i>`];
}

function valueCell(value: ShownValue | null, expected: string | null): Markup {
  if (!value) return html`<td><i>not compared</i></td>`;
  const { mark } = value;
  const sign = mark && html`<span class="sign" role="img" aria-label="${mark}">${SIGNS[mark]}</span>`;
  return html`<td class="${mark}">${sign}${cellContent(value, expected)}</td>`;
}

/** `headings` names the expected answer, and then each reply. */
export function fieldsTable(headings: Content[], fields: readonly ShownField[]): Markup {
  const tableRow = ({ name, expected, values }: ShownField) =>
    html`<tr><th scope="row"><bdi>${name}</bdi></th><td>${valueText(expected)}</td>${values.map((value) => valueCell(value, expected))}</tr>`;
  return html`<table class="fields"><thead><tr>${["Fields that differ", ...headings].map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>${fields.map(tableRow)}</tbody></table>`;
}
