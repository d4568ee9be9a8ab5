/** What stands beside the verdict: the concerns about the winner, and the sentences that it removed or got back. */
import { count, percent } from "../base/format.ts";
import type { FinishedResult } from "../results/result.ts";
import type { RemovedPassage } from "../run/accounting.ts";
import type { Concern } from "../versions/concerns.ts";
import { excerpt } from "./report.ts";

const MAX_LINES = 10;
const MAX_PASSAGE_CHARACTERS = 300;

/** Marks text from the user or the student, in the way that suits the terminal, Markdown or HTML. */
type Quote = (text: string) => string;

function concernLine(concern: Concern, quote: Quote): string[] {
  if (concern.kind === "removed") return [];
  if (concern.kind === "form")
    return [`The form of the replies changes from ${quote(concern.before)} to ${quote(concern.after)}.`];
  const { of, name, before, after, rows } = concern;
  const subject = of === "part" ? "The metric's part" : `The ${of}`;
  return [`${subject} ${quote(name)} falls from ${percent(before)} to ${percent(after)}, on ${count(rows, "row")}.`];
}

function removedLine({ passage, step, reason, rows }: RemovedPassage, quote: Quote): string {
  const why = reason === "remark" ? "no instruction" : `contradicted by ${count(rows.length, "training row")}`;
  return `Removed${step ? ` from ${quote(step)}` : ""}, as ${why}: ${quote(excerpt(passage, MAX_PASSAGE_CHARACTERS).text)}`;
}

const limited = (lines: string[]) =>
  lines.length > MAX_LINES
    ? [...lines.slice(0, MAX_LINES), `result.json lists ${lines.length - MAX_LINES} more.`]
    : lines;

/** `serious` lines hold a promotion, and `minor` ones do not. */
export function concernLines({ concerns, removed, restored }: FinishedResult, quote: Quote) {
  const removedAs = (reason: RemovedPassage["reason"]) =>
    limited(removed.flatMap((entry) => (entry.reason === reason ? [removedLine(entry, quote)] : [])));
  const restoredLine = `Put back before the test: ${count(restored.length, "sentence")} that the search had lost.`;
  return {
    serious: [...removedAs("contradicted"), ...limited(concerns.flatMap((concern) => concernLine(concern, quote)))],
    minor: [...removedAs("remark"), ...(restored.length > 0 ? [restoredLine] : [])],
  };
}
