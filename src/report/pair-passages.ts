/** Finds which new passage is the rewrite of which old one, so that a diff can show them together. */
import { countBy } from "es-toolkit";

/** Passages that are less alike than this are unrelated. */
const MIN_LIKENESS = 0.4;
/** Every old passage is compared with every new one, so larger rewrites are not paired. */
const MAX_COMPARISONS = 250_000;

/** A passage's first word, after any bullet or number. In a list, this is the item's name. */
const OPENING = /\p{L}[^\s:：]*/u;

interface Profile {
  words: Set<string>;
  /** Undefined if another passage opens with the same word. */
  opening?: string;
}

function profilesOf(passages: readonly string[], wordsIn: (text: string) => string[]): Profile[] {
  const openingOf = (passage: string) => `=${OPENING.exec(passage)?.[0] ?? passage}`;
  const uses = countBy(passages, openingOf);
  return passages.map((passage) => ({
    words: new Set(wordsIn(passage).flatMap((word) => word.trim().toLowerCase() || [])),
    opening: uses[openingOf(passage)] === 1 ? openingOf(passage) : undefined,
  }));
}

/** The share of words in common. An item that keeps its name is the same item, even if no other word is left. */
function likeness(a: Profile, b: Profile): number {
  const shared = [...a.words].filter((word) => b.words.has(word)).length;
  const keepsName = a.opening !== undefined && a.opening === b.opening;
  return (2 * shared) / (a.words.size + b.words.size || 1) + Number(keepsName);
}

/** Returns every passage, in order, paired so that the pairs are as alike as possible. A lone one is paired with "". */
export function pairPassages(
  before: readonly string[],
  after: readonly string[],
  wordsIn: (text: string) => string[],
): { removed: string; added: string }[] {
  if (before.length * after.length > MAX_COMPARISONS) return [{ removed: before.join(""), added: after.join("") }];
  const [olds, news] = [profilesOf(before, wordsIn), profilesOf(after, wordsIn)];

  // The greatest total likeness of the first i old and the first j new passages.
  const totals = new Float64Array((olds.length + 1) * (news.length + 1));
  const cell = (i: number, j: number) => i * (news.length + 1) + j;
  const best = (i: number, j: number) => totals[cell(i, j)] ?? 0;
  for (const [i, old] of olds.entries()) {
    for (const [j, rewritten] of news.entries()) {
      const alike = likeness(old, rewritten);
      const paired = alike < MIN_LIKENESS ? 0 : best(i, j) + alike;
      totals[cell(i + 1, j + 1)] = Math.max(paired, best(i, j + 1), best(i + 1, j));
    }
  }

  const pairs = [];
  for (let [i, j] = [olds.length, news.length]; i > 0 || j > 0; ) {
    if (j > 0 && best(i, j) === best(i, j - 1)) pairs.push({ removed: "", added: after[--j] ?? "" });
    else if (best(i, j) === best(i - 1, j)) pairs.push({ removed: before[--i] ?? "", added: "" });
    else pairs.push({ removed: before[--i] ?? "", added: after[--j] ?? "" });
  }
  return pairs.reverse();
}
