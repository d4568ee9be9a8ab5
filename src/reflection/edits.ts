/** Applies a proposal that is a list of edits to numbered passages. The rest of the prompt stays byte for byte. */
import { sortBy, sumBy } from "es-toolkit";
import { z } from "zod";
import type { Rejection } from "../run/candidate.ts";
import { passagesOf } from "./passages.ts";

export const EDIT_ACTIONS = ["replace", "delete", "insert"] as const;

export const editsSchema = z.array(
  z.object({ action: z.enum(EDIT_ACTIONS), first: z.int(), last: z.int(), text: z.string() }),
);

/** `first` and `last` number passages from 1. An insertion goes after `last`, so 0 puts it at the top. */
export type Edit = z.infer<typeof editsSchema>[number];

export const MAX_EDITS = 12;

/** How many characters one proposal may write, and how many it may replace or delete. */
export const editLimitsFor = (prompt: string) => ({
  written: Math.max(1000, Math.round(prompt.length / 6)),
  removed: Math.round(prompt.length / 3),
});

/** `text` takes the place of the prompt's characters from `start` up to `end`. */
interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Models sometimes repeat the passage numbers. They stay if the prompt's own lines start in the same way. */
function withoutNumbers(text: string, prompt: string): string {
  const number = /^([ \t]*)\[\d+\] /gm;
  return prompt.search(number) >= 0 ? text : text.replace(number, "$1");
}

function spliceFor(prompt: string, { action, text: written }: Edit, start: number, end: number): Splice {
  const text = withoutNumbers(written.replaceAll("\r\n", "\n"), prompt);
  const newText = text.trim();
  if (end === 0) return { start, end, text: newText && `${newText}\n` };
  const [before, after] = [prompt.slice(0, start), prompt.slice(end)];
  const indent = /(?:^|\n)([ \t]*)$/.exec(before)?.[1];
  const lineEnd = /^[ \t\r]*(?:\n|$)/.exec(after)?.[0];
  if (action === "insert") {
    const ownIndent = /^[ \t]+(?=\S)/m.exec(text.slice(0, text.search(/\S/) + 1))?.[0];
    const separator = lineEnd === undefined ? " " : `\n${ownIndent ?? indent ?? ""}`;
    return { start: end, end, text: newText && separator + newText };
  }
  if (action === "replace" && newText !== "") return { start, end, text: newText };
  const isWholeLines = indent !== undefined && lineEnd !== undefined;
  return isWholeLines
    ? { start: start - indent.length, end: end + lineEnd.length, text: "" }
    : { start, end: end + after.search(/[^ ]|$/), text: "" };
}

const malformed = (reason: string): Rejection => ({ kind: "malformed", reason });

export function applyEdits(prompt: string, edits: readonly Edit[]): { prompt: string } | Rejection {
  if (edits.length > MAX_EDITS) return malformed(`It had ${edits.length} edits, and may have ${MAX_EDITS} at most.`);
  const passages = passagesOf(prompt);
  const splices: Splice[] = [];
  for (const edit of edits) {
    const passageAt = (number: number) =>
      number === 0 && edit.action === "insert" ? { start: 0, end: 0 } : passages[number - 1];
    const [first, last] = [passageAt(edit.first), passageAt(edit.last)];
    if (!first || !last || edit.last < edit.first) {
      return malformed(`It named passages ${edit.first} to ${edit.last}, but they run from 1 to ${passages.length}.`);
    }
    splices.push(spliceFor(prompt, edit, (edit.action === "insert" ? last : first).start, last.end));
  }

  const changed = sortBy(
    edits.filter(({ action }) => action !== "insert"),
    ["first"],
  );
  const overlap = changed.find(({ first }, index) => first <= (changed[index - 1]?.last ?? 0));
  if (overlap) return malformed(`Two of its edits changed passage ${overlap.first}.`);

  const limits = editLimitsFor(prompt);
  const written = sumBy(splices, ({ text }) => text.length);
  const removed = sumBy(splices, ({ start, end }) => end - start);
  if (written > limits.written) {
    return {
      kind: "longer",
      reason: `Its edits wrote ${written} characters, and may write ${limits.written} at most.`,
    };
  }
  if (removed > limits.removed) {
    return malformed(`Its edits replaced or deleted ${removed} characters, and the limit is ${limits.removed}.`);
  }

  let [edited, position] = ["", 0];
  for (const { start, end, text } of sortBy(splices, ["start", "end"])) {
    // An insertion can lie inside deleted lines. It then takes their place, and so needs their line break.
    const followsDeletion = start < position && text.startsWith("\n") && /(?:^|\n)$/.test(edited);
    edited += prompt.slice(position, Math.max(position, start)) + (followsDeletion ? `${text.slice(1)}\n` : text);
    position = Math.max(position, end);
  }
  return { prompt: edited + prompt.slice(position) };
}
