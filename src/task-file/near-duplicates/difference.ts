/** Decides whether two texts are the same apart from a few details, and what kind of detail differs. */
import { hasCapitals, KIND, kindOf, weightOf, wordOf } from "./tokens.ts";

/**
 * From the surest to the least sure. `words` are short stretches of a text in which no capital marks the names, so they
 * may be names or anything else.
 */
export const DIFFERENCES = ["references", "names-and-numbers", "words"] as const;
export type Difference = (typeof DIFFERENCES)[number];

/** In a shorter text, a name or a small number is much of what it says. */
export const MIN_SHARED_WORDS = { references: 3, other: 5 };
/** For each shared word, how many may differ. */
const MAX_SHARE = { references: 1, namesAndNumbers: 3 / 4, words: 1 / 3 };
const MAX_PLACES = 8;
const MAX_WORDS_IN_PLACE = 3;
const MAX_TOKENS_IN_PLACE = 16;

/** One of the two texts, with a position in it and the words that were skipped on the way there. */
class Reader {
  at = 0;
  references = 0;
  namesAndNumbers = 0;
  words = 0;
  readonly tokens: Int32Array;
  #marksNames: boolean | undefined;

  constructor(tokens: Int32Array) {
    this.tokens = tokens;
  }

  /** Undefined at the end of the text. */
  wordAt(offset: number): number | undefined {
    const token = this.tokens[this.at + offset];
    return token === undefined ? undefined : wordOf(token);
  }

  /** How many of the next tokens could be one detail. */
  skippable(): number {
    let [count, words] = [0, 0];
    for (; count < MAX_TOKENS_IN_PLACE; count++) {
      const token = this.tokens[this.at + count];
      if (token === undefined) break;
      if (kindOf(token) === KIND.word) {
        this.#marksNames ??= hasCapitals(this.tokens);
        if (this.#marksNames) break;
      }
      if (kindOf(token) < KIND.name) words += weightOf(token);
      if (words > MAX_WORDS_IN_PLACE) break;
    }
    return count;
  }

  skip(count: number): void {
    for (const end = this.at + count; this.at < end; this.at++) {
      const token = this.tokens[this.at] ?? 0;
      if (kindOf(token) === KIND.reference) this.references++;
      else if (kindOf(token) >= KIND.name) this.namesAndNumbers++;
      else this.words += weightOf(token);
    }
  }
}

/** Skips the fewest tokens after which the texts agree again. Returns false if no detail explains the difference. */
function skipDetail(a: Reader, b: Reader): boolean {
  const [mostOfA, mostOfB] = [a.skippable(), b.skippable()];
  for (let total = 1; total <= mostOfA + mostOfB; total++) {
    for (let ofA = Math.max(0, total - mostOfB); ofA <= Math.min(total, mostOfA); ofA++) {
      if (a.wordAt(ofA) !== b.wordAt(total - ofA)) continue;
      a.skip(ofA);
      b.skip(total - ofA);
      return true;
    }
  }
  return false;
}

/** Returns undefined if the texts differ in more than details. */
export function differenceBetween(first: Int32Array, second: Int32Array): Difference | undefined {
  const [a, b] = [new Reader(first), new Reader(second)];
  const most = (kind: keyof typeof MAX_SHARE) => Math.max(a[kind], b[kind]);
  const onlyReferences = () => most("namesAndNumbers") + most("words") === 0;
  let [shared, places] = [0, 0];
  while (a.at < first.length || b.at < second.length) {
    if (a.wordAt(0) === b.wordAt(0)) {
      const token = first[a.at] ?? 0;
      if (kindOf(token) < KIND.number) shared += weightOf(token);
      a.at++;
      b.at++;
    } else if (!skipDetail(a, b) || (++places > MAX_PLACES && !onlyReferences())) return undefined;
  }
  if (shared < MIN_SHARED_WORDS[onlyReferences() ? "references" : "other"]) return undefined;
  if ((["references", "namesAndNumbers", "words"] as const).some((kind) => most(kind) > MAX_SHARE[kind] * shared))
    return undefined;
  return onlyReferences() ? "references" : most("words") === 0 ? "names-and-numbers" : "words";
}
