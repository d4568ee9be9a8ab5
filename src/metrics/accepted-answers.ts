/** Reads a gold cell that lists several accepted answers. Any one of them is correct. */
import { uniq } from "es-toolkit";
import { parseJson } from "./json.ts";
import type { GoldSpec } from "./metrics.ts";

const PYTHON_STRING = /'((?:[^'\\]|\\.)*)'|"(?:[^"\\]|\\.)*"/g;

/** Converts a Python list such as ['a', "it's"] to JSON. pandas writes lists in that form. */
const withDoubleQuotes = (text: string): string =>
  text.replace(PYTHON_STRING, (whole, inner: string | undefined) => {
    if (inner === undefined) return whole;
    return `"${inner.replace(/\\.|"/g, (token) => (token === "\\'" ? "'" : token === '"' ? '\\"' : token))}"`;
  });

/** Parses a JSON or Python list. Returns undefined for any other text. */
export function parseList(text: string): unknown[] | undefined {
  if (!text.startsWith("[") || !text.endsWith("]")) return undefined;
  const value = parseJson(text) ?? parseJson(withDoubleQuotes(text));
  return Array.isArray(value) ? value : undefined;
}

/**
 * Returns the items of a list of simple values, or else the whole cell. For the `json` metric, a list is one answer.
 */
export function acceptedAnswers({ name }: GoldSpec, gold: string): string[] {
  const items = name === "json" ? undefined : parseList(gold);
  if (!items || items.some((item) => typeof item === "object" && item !== null)) return [gold];
  const answers = uniq(items.map((item) => String(item ?? "").trim()).filter(Boolean));
  return answers.length > 0 ? answers : [gold];
}

/** Converts a cell such as `NYC | New York` to a JSON list of its answers. */
export function splitAnswers(cell: string, separator: string): string {
  if (parseList(cell)) return cell;
  const answers = uniq(cell.split(separator).map((answer) => answer.trim())).filter(Boolean);
  return answers.length > 1 ? JSON.stringify(answers) : (answers[0] ?? "");
}
