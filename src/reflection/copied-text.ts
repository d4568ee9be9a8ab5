/** Finds passages that a proposal copied from a row. Copies would leak users' data into production, and overfit. */
import { countBy, once, range } from "es-toolkit";
import type { Row } from "../metrics/row.ts";
import { wordCount } from "./passages.ts";
import { cellsOf, SEPARATORS, windows } from "./row-texts.ts";

/** The shortest passage that counts as a copy, in UTF-8 bytes: about 11 English words, or 20 Chinese characters. */
const PASSAGE_BYTES = 60;
/** A shorter input, such as "cancel my order", is too ordinary a phrase to count as a copy. */
const MIN_INPUT_WORDS = 5;

export interface Copy {
  kind: "long passage" | "whole input";
  row: Row;
}

/**
 * The text without case, punctuation or extra spaces. Each character of the result is one UTF-8 byte, so that a window
 * has the same size in every script.
 */
const wordsOf = (text: string): string =>
  Buffer.from(text.normalize("NFKC").toLowerCase().replace(SEPARATORS, " ").trim()).toString("latin1");

const passagesIn = (text: string): string[] => windows(wordsOf(text), PASSAGE_BYTES);

/**
 * Whether the proposal copies at least `PASSAGE_BYTES` from a row, not counting passages that the user's own prompt has
 * too. If those counted, adding one letter beside such a passage would look like a new copy.
 */
function addsPassage(proposed: readonly string[], inRow: ReadonlySet<string>, known: ReadonlySet<string>): boolean {
  if (!proposed.some((window) => inRow.has(window) && !known.has(window))) return false;
  const bytesCovered = (matches: (window: string) => boolean) =>
    new Set(proposed.flatMap((window, start) => (matches(window) ? range(start, start + PASSAGE_BYTES) : []))).size;
  const shared = bytesCovered((window) => inRow.has(window) && known.has(window));
  return bytesCovered((window) => inRow.has(window)) - shared >= PASSAGE_BYTES;
}

/** Finds a row whose input the proposal quotes whole. A value that several rows have is a category, not an input. */
export function findQuotedInput(proposal: string, rows: readonly Row[], allowed: readonly string[]): Copy | undefined {
  const inputsOf = ({ values }: Row) => Object.values(values);
  const counts = once(() => countBy(rows.flatMap(inputsOf), wordsOf));
  const [proposed, known] = [wordsOf(proposal), allowed.map(wordsOf)];
  const isQuoted = (input: string) => {
    const words = wordsOf(input);
    const isNew = proposed.includes(words) && !known.some((text) => text.includes(words));
    return isNew && wordCount(input) >= MIN_INPUT_WORDS && counts()[words] === 1;
  };
  const row = rows.find((row) => inputsOf(row).some(isQuoted));
  return row && { kind: "whole input", row };
}

/**
 * Text that is also in `allowed` (the user's own prompt and the labels) does not count as a copy. Nor does a row's
 * feedback, which is meant to be learned from.
 */
export function findCopy(proposal: string, rows: readonly Row[], allowed: readonly string[]): Copy | undefined {
  const known = new Set(allowed.flatMap(passagesIn));
  const proposed = passagesIn(proposal);
  // A copied passage covers a whole block of half its size, so only a text with such a block needs the full search.
  const blockSize = PASSAGE_BYTES / 2;
  const blocks = new Set(windows(wordsOf(proposal), blockSize));
  const isCopied = (text: string) =>
    windows(wordsOf(text), blockSize, blockSize).some((block) => blocks.has(block)) &&
    addsPassage(proposed, new Set(passagesIn(text)), known);
  const row = rows.find((row) => cellsOf(row).some(([, text]) => isCopied(text)));
  return row && { kind: "long passage", row };
}
