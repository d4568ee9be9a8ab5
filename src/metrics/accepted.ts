/** A gold cell that holds a list gives several answers, of which any one is right. */
import { uniq } from "es-toolkit";
import { parseJson } from "./json.ts";
import type { GoldSpec } from "./metrics.ts";

const PYTHON_STRING = /'((?:[^'\\]|\\.)*)'|"(?:[^"\\]|\\.)*"/g;

/** pandas writes a list as Python prints it: ['a', "it's"]. */
const withDoubleQuotes = (text: string): string =>
  text.replace(PYTHON_STRING, (whole, inner: string | undefined) => {
    if (inner === undefined) return whole;
    return `"${inner.replace(/\\.|"/g, (mark) => (mark === "\\'" ? "'" : mark === '"' ? '\\"' : mark))}"`;
  });

export function listIn(text: string): unknown[] | undefined {
  if (!text.startsWith("[") || !text.endsWith("]")) return undefined;
  const value = parseJson(text) ?? parseJson(withDoubleQuotes(text));
  return Array.isArray(value) ? value : undefined;
}

/** The cell itself, unless it is a list of plain values. Under `json`, a list is one answer. */
export function acceptedAnswers({ name }: GoldSpec, gold: string): string[] {
  const items = name === "json" ? undefined : listIn(gold);
  if (!items || items.some((item) => typeof item === "object" && item !== null)) return [gold];
  const answers = uniq(items.map((item) => String(item ?? "").trim()).filter(Boolean));
  return answers.length > 0 ? answers : [gold];
}

/** A cell such as `NYC | New York`, as the list that it stands for. */
export function splitAnswers(cell: string, separator: string): string {
  if (listIn(cell)) return cell;
  const answers = uniq(cell.split(separator).map((answer) => answer.trim())).filter(Boolean);
  return answers.length > 1 ? JSON.stringify(answers) : (answers[0] ?? "");
}
