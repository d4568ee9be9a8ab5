/** Chooses the unchanged text that a diff folds away. */
import { minBy, sumBy } from "es-toolkit";
import { passagesOf, wordCount } from "../reflection/passages.ts";
import type { DiffPart } from "./prompt-diff.ts";

export interface Fold {
  folded: string;
  words: number;
  /** The heading or opening tag that the next change comes under, if the fold hides it. */
  heading?: string;
}

/** How many characters stay in view beside a change. */
const CONTEXT = { min: 30, best: 60, max: 200 };
/** A fold takes up a line itself, so it must hide more than that. */
const MIN_FOLDED = { characters: 200, lines: 5 };

/** A line that is a Markdown heading, or a tag alone. */
const HEADING = /^[ \t]*(#{1,6} .{1,80}|<\/?[\p{L}_][^<>\n]{0,80}>)[ \t]*$/gmu;

const segmenters = (["sentence", "word", "grapheme"] as const).map(
  (granularity) => new Intl.Segmenter("en", { granularity }),
);

/** The places where `text` may be cut, best kind first: after a line, a sentence, a space, a word or a character. */
function cutsIn(text: string): number[][] {
  const after = (pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match.index + match[0].length);
  const [sentences = [], ...smaller] = segmenters.map((segmenter) =>
    [...segmenter.segment(text)].map(({ index }) => index),
  );
  return [after(/\n/g), sentences, after(/\s+/g), ...smaller];
}

/** Returns how many characters to show at one end of unchanged text. */
function contextLength(text: string, end: "start" | "end"): number {
  // Look further than the context can reach, because a slice's own edge is no boundary.
  const near = end === "start" ? text.slice(0, 2 * CONTEXT.max) : text.slice(-2 * CONTEXT.max);
  const lengths = cutsIn(near)
    .map((cuts) => cuts.map((cut) => (end === "start" ? cut : near.length - cut)))
    .map((all) => all.filter((length) => length >= CONTEXT.min && length <= CONTEXT.max))
    .find((fitting) => fitting.length > 0);
  return minBy(lengths ?? [], (length) => Math.abs(length - CONTEXT.best)) ?? 0;
}

function hiddenHeading(folded: string, shownAfter: string): string | undefined {
  const last = [...(folded + shownAfter).matchAll(HEADING)].at(-1);
  const heading = last && last.index < folded.length ? last[1]?.trim() : undefined;
  return heading?.startsWith("</") ? undefined : heading;
}

/** Counts by passage, because segmenting one long text takes quadratic time in Node 20. */
const wordsIn = (text: string) => sumBy(passagesOf(text), (passage) => wordCount(passage.text));

/** Splits each long stretch of kept text into a fold and the context of the changes around it. No text is lost. */
export function withFolds(parts: readonly DiffPart[]): (DiffPart | Fold)[] {
  return parts.flatMap((part, index): (DiffPart | Fold)[] => {
    if (!("kept" in part)) return [part];
    const { kept } = part;
    const isLast = index === parts.length - 1;
    const from = index === 0 ? 0 : contextLength(kept, "start");
    const to = kept.length - (isLast ? 0 : contextLength(kept, "end"));
    const folded = kept.slice(from, to);
    if (folded.length < MIN_FOLDED.characters && folded.trim().split("\n").length < MIN_FOLDED.lines) return [part];
    const heading = isLast ? undefined : hiddenHeading(folded, kept.slice(to));
    const pieces = [
      { kept: kept.slice(0, from) },
      { folded, words: wordsIn(folded), heading },
      { kept: kept.slice(to) },
    ];
    return pieces.filter((piece) => piece.kept !== "");
  });
}
