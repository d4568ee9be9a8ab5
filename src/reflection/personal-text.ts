/** Finds personal text that comes from a row: names, addresses, references and the like. It calls no model. */
import { sortBy } from "es-toolkit";
import type { Row } from "../metrics/row.ts";
import type { PersonalSpan } from "./personal/detail.ts";

/** Text that is also in `allowed` (the user's own prompt and the labels) is not reported. */
export async function findPersonalText(
  text: string,
  rows: readonly Row[],
  allowed: readonly string[],
): Promise<PersonalSpan[]> {
  // Loaded on first use, because most commands and handlers have no need of the lists of names and words.
  const { personalSpans } = await import("./personal/spans.ts");
  return personalSpans(text, rows, allowed);
}

/** Replaces each piece of personal text with its kind, as in "[person's name]". */
export async function maskPersonalText(
  text: string,
  rows: readonly Row[],
  allowed: readonly string[],
): Promise<string> {
  const spans = sortBy(await findPersonalText(text, rows, allowed), ["start", ({ end }) => -end]);
  let [masked, position] = ["", 0];
  for (const { kind, start, end } of spans) {
    if (start >= position) masked += `${text.slice(position, start)}[${kind}]`;
    position = Math.max(position, end);
  }
  return masked + text.slice(position);
}
