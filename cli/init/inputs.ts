import { maxBy } from "es-toolkit";
import { parseHistory } from "../../src/task-file/history.ts";
import { foldName } from "../../src/task-file/text.ts";
import { type Column, isContact, isId, isProse, isTimestamp, meanLength } from "./column.ts";
import { leakByName, leakByValues } from "./leaks.ts";

export interface LeftOut {
  column: string;
  why: string;
}

export const isHistory = ({ values }: Column): boolean =>
  values.some((value) => value !== "[]") && values.every((value) => Array.isArray(parseHistory(value, false)));

/** Why a column can never be read. */
function whyUseless(column: Column, all: readonly Column[]): string | undefined {
  if (column.values.length === 0) return "it is empty";
  if (foldName(column.name) === "feedback") return "it goes to the diagnosis instead";
  if (all.some((other) => other !== column && other.name === column.name)) return "another column has the same name";
  return new Set(column.sample).size === 1 ? "it is the same in every row" : undefined;
}

function whyUnwanted(column: Column, answer: Column): string | undefined {
  if (isId(column)) return "it is an id";
  if (isTimestamp(column)) return "it is a date or time";
  if (isContact(column)) return "it holds contact details";
  const leak = leakByValues(column, answer) ?? leakByName(column, answer);
  return leak && `it could leak the answer: ${leak}`;
}

/** `hasText` says that the prompt or a history already gives the student something to read. */
export function proposeInputs(columns: readonly Column[], answer: Column, hasText: boolean) {
  const reasons = new Map(
    columns.map((column) => [column, whyUseless(column, columns) ?? whyUnwanted(column, answer)]),
  );
  const kept = () => columns.filter((column) => !reasons.get(column));
  const usable = columns.filter((column) => !whyUseless(column, columns));
  if (!hasText && !kept().some(isProse)) {
    // The only text is what gets labelled, even if it is named "Comment" or often names its label.
    const texts = usable.filter((column) => isProse(column) && column.values.length >= column.sample.length / 2);
    // Failing that, the task may be about dates, addresses or codes.
    const rest =
      kept().length === 0 ? usable.filter((column) => column.phrase !== "id" && !leakByValues(column, answer)) : [];
    const main = maxBy(texts, meanLength) ?? maxBy(rest, meanLength);
    if (main) reasons.delete(main);
  }
  const leftOut = [...reasons].flatMap(([{ name }, why]): LeftOut[] => (why ? [{ column: name, why }] : []));
  return { inputs: kept(), leftOut };
}
