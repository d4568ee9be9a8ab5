/** Finds text that a proposal copied from a row. Copies would leak users' data into production, and overfit. */
import { countBy, range } from "es-toolkit";
import type { Row } from "../metrics/row.ts";
import { wordCount } from "./passages.ts";

/** The shortest passage that counts as a copy, in UTF-8 bytes: about 11 English words, or 20 Chinese characters. */
const PASSAGE_BYTES = 60;
const MIN_DIGITS = 7;
/** A shorter input, such as "cancel my order", is too ordinary a phrase to count as a copy. */
const MIN_INPUT_WORDS = 5;

const EMAIL = /[\p{L}\p{N}._%+-]{1,64}@[\p{L}\p{N}-]{1,63}(?:\.[\p{L}\p{N}-]{1,63})+/gu;
const NUMBER = /\d(?:[ .()/-]{0,2}\d)+/g;

export type CopiedKind = "e-mail address" | "long number" | "long passage" | "whole input";

export interface Copy {
  kind: CopiedKind;
  row: Row;
}

const normalize = (text: string): string => text.normalize("NFKC").toLowerCase();
const emailsIn = (text: string): string[] => (text.includes("@") ? (normalize(text).match(EMAIL) ?? []) : []);

/**
 * Every sequence of seven digits, so that a number is still found if its separators change or its prefix is dropped.
 */
const digitRunsIn = (text: string): string[] =>
  (normalize(text).match(NUMBER) ?? []).flatMap((number) => windows(number.replace(/\D/g, ""), MIN_DIGITS));

/**
 * The text without case, punctuation or extra spaces. Each character of the result is one UTF-8 byte, so that a window
 * has the same size in every script.
 */
const wordsOf = (text: string): string =>
  Buffer.from(
    normalize(text)
      .replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")
      .trim(),
  ).toString("latin1");

function windows(text: string, size: number): string[] {
  return Array.from({ length: Math.max(0, text.length - size + 1) }, (_, start) => text.slice(start, start + size));
}

const passagesIn = (text: string): string[] => windows(wordsOf(text), PASSAGE_BYTES);

const FINDERS: [CopiedKind, (text: string) => string[]][] = [
  ["e-mail address", emailsIn],
  ["long number", digitRunsIn],
  ["long passage", passagesIn],
];

/**
 * Whether the proposal copies at least `PASSAGE_BYTES` from a row, not counting passages that the user's own prompt has
 * too. If those counted, adding one letter beside such a passage would look like a new copy.
 */
function addsPassage(proposed: readonly string[], inRow: ReadonlySet<string>, known: ReadonlySet<string>): boolean {
  const bytesCovered = (matches: (window: string) => boolean) =>
    new Set(proposed.flatMap((window, start) => (matches(window) ? range(start, start + PASSAGE_BYTES) : []))).size;
  const shared = bytesCovered((window) => inRow.has(window) && known.has(window));
  return bytesCovered((window) => inRow.has(window)) - shared >= PASSAGE_BYTES;
}

function textsOf({ values, history = [], columns, answer }: Row): string[] {
  const answers = typeof answer === "string" ? [answer] : Object.values(answer);
  return [
    ...Object.values(values),
    ...Object.values(columns ?? {}),
    ...history.map((message) => message.content),
    ...answers,
  ];
}

/** Finds a row whose input the proposal quotes whole. A value that several rows have is a category, not an input. */
export function findQuotedInput(proposal: string, rows: readonly Row[], allowed: readonly string[]): Copy | undefined {
  const inputsOf = ({ values }: Row) => Object.values(values);
  const counts = countBy(rows.flatMap(inputsOf), wordsOf);
  const [proposed, known] = [wordsOf(proposal), allowed.map(wordsOf)];
  const isQuoted = (input: string) => {
    const words = wordsOf(input);
    const isNew = proposed.includes(words) && !known.some((text) => text.includes(words));
    return isNew && counts[words] === 1 && wordCount(input) >= MIN_INPUT_WORDS;
  };
  const row = rows.find((row) => inputsOf(row).some(isQuoted));
  return row && { kind: "whole input", row };
}

/** Text that is also in `allowed` (the user's own prompt and the labels) does not count as a copy. */
export function findCopy(proposal: string, rows: readonly Row[], allowed: readonly string[]): Copy | undefined {
  for (const [kind, find] of FINDERS) {
    const known = new Set(allowed.flatMap(find));
    const proposed = find(proposal);
    const added = new Set(proposed.filter((piece) => !known.has(piece)));
    if (added.size === 0) continue;
    // A row's feedback is meant to be learned from, so only e-mail addresses and long numbers in it count as copies.
    const protectedTexts = (row: Row) => [
      ...textsOf(row),
      ...(kind !== "long passage" && row.feedback ? [row.feedback] : []),
    ];
    const isCopied = (pieces: string[]) =>
      pieces.some((piece) => added.has(piece)) &&
      (kind !== "long passage" || addsPassage(proposed, new Set(pieces), known));
    const row = rows.find((row) => protectedTexts(row).some((text) => isCopied(find(text))));
    if (row) return { kind, row };
  }
  return undefined;
}
