/** Finds the pairs of texts that are worth comparing, in one pass and with a few pairs for each text. */
import { clamp, sumBy } from "es-toolkit";
import { hashWithout, KIND, kindOf, wordOf } from "./tokens.ts";

/** A short phrase fits between two names. A long one tells apart texts that are built from the same short phrases. */
const PHRASE_LENGTHS = [3, 8];
const MIN_SHARED_PHRASES = 2;
const PAIRS_BY_PHRASES = 3;
const MAX_TABLE_BITS = 23;

const rotate = (value: number, bits: number) => (value << bits) | (value >>> (32 - bits));

/** The hash of every run of words that has one of these lengths. Numbers are passed over. */
export function phrasesOf(tokens: Int32Array, lengths: readonly number[]): number[] {
  const words: number[] = [];
  for (const token of tokens) if (kindOf(token) < KIND.number) words.push(wordOf(token));
  const phrases: number[] = [];
  for (const length of lengths) {
    // A rolling hash: each word is rotated once for every later word, and taken out when it leaves the phrase.
    for (let at = 0, hash = 0; at < words.length; at++) {
      const leaving = at < length ? 0 : rotate(words[at - length] ?? 0, length);
      hash = rotate(hash, 1) ^ leaving ^ (words[at] ?? 0);
      if (at + 1 >= length) phrases.push(hash);
    }
  }
  return phrases;
}

/**
 * Pairs each text with the latest earlier one that is the same without its references, the latest that is the same
 * without its names and numbers, and those that most often were the latest to hold one of its phrases. A passage that
 * all the texts share points to just one of them, so it cannot hide a text's copies or make the work quadratic.
 */
export function forEachSimilarPair(texts: readonly Int32Array[], visit: (earlier: number, later: number) => void) {
  const phrases = PHRASE_LENGTHS.length * sumBy(texts, (tokens) => tokens.length);
  const bits = clamp(Math.ceil(Math.log2(phrases)), 16, MAX_TABLE_BITS);
  // Phrases may share a slot. That gives a stray text one vote, which is too few.
  const latestWithPhrase = new Int32Array(2 ** bits).fill(-1);
  const outlines = [KIND.reference, KIND.name].map((kind) => ({ kind, latest: new Map<number, number>() }));
  const votes = new Int32Array(texts.length);

  for (const [index, tokens] of texts.entries()) {
    // Read the large table in a loop without branches, so that the processor can wait for many slots at once.
    const holders = phrasesOf(tokens, PHRASE_LENGTHS).map((hash) => {
      const slot = Math.imul(hash, 0x9e3779b1) >>> (32 - bits);
      const earlier = latestWithPhrase[slot] ?? -1;
      latestWithPhrase[slot] = index;
      return earlier;
    });
    const voted: number[] = [];
    for (const earlier of holders) {
      if (earlier < 0 || earlier === index) continue;
      votes[earlier] = (votes[earlier] ?? 0) + 1;
      if (votes[earlier] === MIN_SHARED_PHRASES) voted.push(earlier);
    }
    const similar = new Set(voted.sort((a, b) => (votes[b] ?? 0) - (votes[a] ?? 0)).slice(0, PAIRS_BY_PHRASES));
    for (const earlier of holders) if (earlier >= 0) votes[earlier] = 0;

    for (const { kind, latest } of outlines) {
      const outline = hashWithout(tokens, kind);
      const earlier = latest.get(outline);
      if (earlier !== undefined) similar.add(earlier);
      latest.set(outline, index);
    }
    for (const earlier of similar) visit(earlier, index);
  }
}
