/** Finds rows' text in a proposal. It would leak users' data into production, and fit the prompt to single rows. */
import { range } from "es-toolkit";
import type { Row } from "../metrics/row.ts";

/** In UTF-8 bytes: about eleven English words, or twenty Chinese characters. */
const PASSAGE_BYTES = 60;
const MIN_DIGITS = 7;

const EMAIL = /[\p{L}\p{N}._%+-]{1,64}@[\p{L}\p{N}-]{1,63}(?:\.[\p{L}\p{N}-]{1,63})+/gu;
const NUMBER = /\d(?:[ .()/-]{0,2}\d)+/g;

export type Copied = "e-mail address" | "long number" | "long passage";

const fold = (text: string): string => text.normalize("NFKC").toLowerCase();
const emailsIn = (text: string): string[] => (text.includes("@") ? (fold(text).match(EMAIL) ?? []) : []);

/** Every run of seven digits, so that neither new separators nor a dropped prefix hides a number. */
const digitRunsIn = (text: string): string[] =>
  (fold(text).match(NUMBER) ?? []).flatMap((number) => windows(number.replace(/\D/g, ""), MIN_DIGITS));

/** Case, punctuation and spacing aside. One character a byte, so that a window is as long in every script. */
const wordsOf = (text: string): string =>
  Buffer.from(
    fold(text)
      .replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")
      .trim(),
  ).toString("latin1");

function windows(text: string, size: number): string[] {
  return Array.from({ length: Math.max(0, text.length - size + 1) }, (_, start) => text.slice(start, start + size));
}

const passagesIn = (text: string): string[] => windows(wordsOf(text), PASSAGE_BYTES);

const FINDERS: [Copied, (text: string) => string[]][] = [
  ["e-mail address", emailsIn],
  ["long number", digitRunsIn],
  ["long passage", passagesIn],
];

/**
 * Where the user's prompt already shares a passage with a row, one more letter or space beside it makes a new window.
 * So only the bytes outside what they share count.
 */
function addsPassage(proposed: readonly string[], inRow: ReadonlySet<string>, known: ReadonlySet<string>): boolean {
  const bytesUnder = (counts: (window: string) => boolean) =>
    new Set(proposed.flatMap((window, start) => (counts(window) ? range(start, start + PASSAGE_BYTES) : []))).size;
  const shared = bytesUnder((window) => inRow.has(window) && known.has(window));
  return bytesUnder((window) => inRow.has(window)) - shared >= PASSAGE_BYTES;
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

/** What `allowed` already holds (the user's own prompt, the labels) is no copy. */
export function findCopy(
  proposal: string,
  rows: readonly Row[],
  allowed: readonly string[],
): { kind: Copied; row: Row } | undefined {
  for (const [kind, find] of FINDERS) {
    const known = new Set(allowed.flatMap(find));
    const proposed = find(proposal);
    const added = new Set(proposed.filter((piece) => !known.has(piece)));
    if (added.size === 0) continue;
    // A remark on a row is written to be learned from, so only the personal details in it are out of bounds.
    const guarded = (row: Row) => [...textsOf(row), ...(kind !== "long passage" && row.feedback ? [row.feedback] : [])];
    const isCopied = (pieces: string[]) =>
      pieces.some((piece) => added.has(piece)) &&
      (kind !== "long passage" || addsPassage(proposed, new Set(pieces), known));
    const row = rows.find((row) => guarded(row).some((text) => isCopied(find(text))));
    if (row) return { kind, row };
  }
  return undefined;
}
