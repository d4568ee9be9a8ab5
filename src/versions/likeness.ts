/** Compares two tasks by their prompts and rows, to recognize a task that has moved or been edited. */
import { countBy, sumBy } from "es-toolkit";
import { hashOf } from "../base/hash.ts";
import { goldId, type Row } from "../metrics/row.ts";

const SAMPLE_ROWS = 256;
/** Long enough that two unrelated texts in one language share few pieces, in scripts with or without spaces. */
const PIECE_CHARACTERS = 12;

/** The starts of the lowest row keys, in order, each with a hash of its answer. It holds no text of a row. */
export type RowSample = [key: string, answer: string][];

const fold = (text: string) => text.normalize("NFC").toLowerCase().replace(/\s+/g, " ").trim();

/** Keys are hashes, so the lowest are a random sample, and two versions of a data set choose the same rows. */
export const sampleOfRows = (rows: readonly Row[]): RowSample =>
  rows
    .toSorted((a, b) => (a.key < b.key ? -1 : 1))
    .slice(0, SAMPLE_ROWS)
    .map(({ key, answer }) => [key.slice(0, 12), hashOf(fold(goldId(answer))).slice(0, 8)]);

export type RowLikeness =
  /** The same inputs have the same answers. */
  | "same"
  /** The same inputs, all with one answer or none, so the answers tell nothing. */
  | "same-inputs"
  /** Other inputs, with answers from the same set. */
  | "same-labels"
  | "different";

/** Cohen's kappa, since two yes-or-no questions about the same rows often agree by chance. NaN if no answer varies. */
function agreement(pairs: [string, string][]): number {
  const counts = countBy(pairs, ([first]) => first);
  const byChance = sumBy(pairs, ([, second]) => counts[second] ?? 0) / pairs.length ** 2;
  return (pairs.filter(([first, second]) => first === second).length / pairs.length - byChance) / (1 - byChance);
}

export function compareRows(known: RowSample, other: RowSample): RowLikeness {
  const answers = new Map(known);
  const pairs = other.flatMap(([key, answer]): [string, string][] => {
    const knownAnswer = answers.get(key);
    return knownAnswer === undefined ? [] : [[knownAnswer, answer]];
  });
  // A larger data set's sample ends at a lower key, so count only the keys that both samples could hold.
  const countWithin = (sample: RowSample, limit: RowSample) =>
    sample.filter(([key]) => limit.length < SAMPLE_ROWS || key <= (limit.at(-1)?.[0] ?? "")).length;
  if (pairs.length > 0.2 * Math.min(countWithin(known, other), countWithin(other, known))) {
    const kappa = agreement(pairs);
    if (Number.isNaN(kappa)) return "same-inputs";
    return kappa >= 0.5 ? "same" : "different";
  }
  const labels = new Set(answers.values());
  return other.filter(([, answer]) => labels.has(answer)).length > other.length / 2 ? "same-labels" : "different";
}

const piecesOf = (text: string) =>
  new Set(
    Array.from({ length: Math.max(1, text.length - PIECE_CHARACTERS + 1) }, (_, start) =>
      text.slice(start, start + PIECE_CHARACTERS),
    ),
  );

/** A prompt is an edit of a known one if half of the shorter text is in the longer. */
export function comparePrompt(known: readonly string[], prompt: string): "same" | "edited" | "different" {
  const [knownTexts, text] = [known.map(fold), fold(prompt)];
  if (knownTexts.includes(text)) return "same";
  const pieces = piecesOf(text);
  const isEdit = knownTexts.some((knownText) => {
    const knownPieces = [...piecesOf(knownText)];
    return knownPieces.filter((piece) => pieces.has(piece)).length >= Math.min(pieces.size, knownPieces.length) / 2;
  });
  return isEdit ? "edited" : "different";
}
