/** Compares two prompts passage by passage, and then word by word within the passages that changed. */
import { type Change, diffArrays, diffLines } from "diff";
import { sumBy } from "es-toolkit";
import { UNSPACED_CHARACTER } from "../metrics/text.ts";
import { pairPassages } from "./pair-passages.ts";

export interface Replacement {
  removed: string;
  added: string;
}

/** Either text that both prompts share, or text that was removed together with its replacement. */
export type DiffPart = { kept: string } | Replacement;

/**
 * When to give up on a diff. `maxEditLength` is the main limit, because it acts the same on every machine. The timeout,
 * in milliseconds, stops diffs that are still slow.
 */
const DIFF_LIMITS = { maxEditLength: 1500, timeout: 2000 };
/** If less of the shorter prompt than this is kept, the two full prompts are easier to read than a diff. */
const MIN_KEPT_SHARE = 0.3;
/** Neighbouring passages that keep this much are compared as one text, so that a joined or rewrapped line is kept. */
const LIGHT_EDIT_KEPT_SHARE = 0.7;
/**
 * A short match between two changes is a coincidence, such as a lone "the", and is merged into the change. A phrase is
 * one only if both changes are longer than it.
 */
const MAX_COINCIDENCE_BYTES = { word: 5, phrase: 30 };

const PUNCTUATION = ",.;:!?，。、";
/** A word includes the white space after it. Otherwise the diff would align the spaces instead of the words. */
const WORD = new RegExp(
  String.raw`(?:${UNSPACED_CHARACTER}\p{M}*|[${PUNCTUATION}]|(?:(?!${UNSPACED_CHARACTER})[^\s${PUNCTUATION}])+)\s*|\s+`,
  "gu",
);

const MAX_WHOLE_LINE_LENGTH = 240;
/** In Thai and Lao, a space ends a sentence. */
const SENTENCE_END = /(?<=[\p{Sentence_Terminal}\p{sc=Thai}\p{sc=Lao}] |[。！？])(?=\S)/u;

type Edit = Pick<Change, "value" | "added" | "removed">;

export const lineEdits = (before: string, after: string): Edit[] | undefined => diffLines(before, after, DIFF_LIMITS);

const wordsIn = (text: string): string[] => text.match(WORD) ?? [];

/**
 * Splits a text into lines, and long lines into sentences. The reflection model's passages would not do: some end at a
 * fixed length, so one added word would move every later boundary.
 */
const passagesIn = (text: string): string[] =>
  (text.match(/[^\n]*\n+|[^\n]+/g) ?? []).flatMap((line) =>
    line.length > MAX_WHOLE_LINE_LENGTH ? line.split(SENTENCE_END) : line,
  );

const keptLength = (parts: readonly DiffPart[]) => sumBy(parts, (part) => ("kept" in part ? part.kept.length : 0));

/** Joins neighbours of one kind, so that kept text and changes alternate. */
function joined(parts: readonly DiffPart[]): DiffPart[] {
  const all: DiffPart[] = [];
  for (const part of parts.filter((part) => Object.values(part).some(Boolean))) {
    const last = all.at(-1);
    if (last && "kept" in last && "kept" in part) last.kept += part.kept;
    else if (last && "added" in last && "added" in part) {
      last.removed += part.removed;
      last.added += part.added;
    } else all.push({ ...part });
  }
  return all;
}

/** Compares two texts that differ at most in the white space at their ends. */
function byFinalSpace(before: string, after: string): DiffPart[] {
  if (before === after) return [{ kept: before }];
  const kept = [before, after].find((text) => before.startsWith(text) && after.startsWith(text)) ?? before.trimEnd();
  return [{ kept }, { removed: before.slice(kept.length), added: after.slice(kept.length) }];
}

/** Pieces match whatever white space follows them. Past the limits, the whole text counts as replaced. */
function diffOf(whole: Replacement, split: (text: string) => string[]): DiffPart[] {
  const [before, after] = [split(whole.removed), split(whole.added)];
  const keysOf = (pieces: string[]) => pieces.map((piece) => piece.trimEnd());
  const parts = diffArrays(keysOf(before), keysOf(after), DIFF_LIMITS)?.flatMap(({ count, added, removed }) => {
    const [olds, news] = [before.splice(0, added ? 0 : count), after.splice(0, removed ? 0 : count)];
    if (added || removed) return [{ removed: olds.join(""), added: news.join("") }];
    return olds.flatMap((old, index) => byFinalSpace(old, news[index] ?? ""));
  });
  return joined(parts ?? [whole]);
}

function isCoincidence(kept: string, neighbours: (DiffPart | undefined)[]): boolean {
  const bytes = Buffer.byteLength(kept.trim());
  const isOutweighedBy = (change: DiffPart | undefined) =>
    change !== undefined &&
    (bytes <= MAX_COINCIDENCE_BYTES.word || Object.values(change).some((text) => text.length > kept.length));
  return bytes <= MAX_COINCIDENCE_BYTES.phrase && !kept.includes("\n") && neighbours.every(isOutweighedBy);
}

function byWord(change: Replacement): DiffPart[] {
  let parts = diffOf(change, wordsIn);
  // A merge lengthens a change, which may then outweigh the next match.
  for (let length = 0; length !== parts.length; ) {
    length = parts.length;
    parts = joined(
      parts.map((part, index, all) =>
        "kept" in part && isCoincidence(part.kept, [all[index - 1], all[index + 1]])
          ? { removed: part.kept, added: part.kept }
          : part,
      ),
    );
  }
  return parts;
}

function refined(change: Replacement): DiffPart[] {
  if (!change.removed || !change.added) return [change];
  const whole = byWord(change);
  if (keptLength(whole) >= LIGHT_EDIT_KEPT_SHARE * Math.max(change.removed.length, change.added.length)) return whole;
  return pairPassages(passagesIn(change.removed), passagesIn(change.added), wordsIn).flatMap(byWord);
}

/** Text that is added at the end of a line, or removed from there, leaves the line break as it was. */
function sparingLineBreak(part: DiffPart): DiffPart[] {
  const sides = "kept" in part ? [] : [part.removed, part.added];
  if (!sides.includes("\n") || !sides.every((side) => side.endsWith("\n"))) return [part];
  const [removed = "", added = ""] = sides.map((side) => side.slice(0, -1));
  return [{ removed, added }, { kept: "\n" }];
}

/** Returns undefined when the prompts share too little. */
export function promptDiff(before: string, after: string): DiffPart[] | undefined {
  const byPassage = diffOf({ removed: before, added: after }, passagesIn);
  const fine = joined(byPassage.flatMap((part) => ("kept" in part ? [part] : refined(part))));
  const parts = joined(fine.flatMap(sparingLineBreak));
  const kept = keptLength(parts);
  return kept > 0 && kept >= MIN_KEPT_SHARE * Math.min(before.length, after.length) ? parts : undefined;
}
