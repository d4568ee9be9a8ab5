/** Shortens texts that are shown side by side, without hiding where they differ. */
import { normalizeCharacters } from "../metrics/text.ts";
import { excerpt } from "./report.ts";

const MAX_WHOLE_CHARACTERS = 120;
const MAX_CHARACTERS = 300;
/** How many words are kept on each side of a difference. */
const CONTEXT_WORDS = 5;

/** A long word is cut into pieces, so that an address or a script without spaces is shortened too. */
const WORD = /(?:\S\p{M}{0,8}){1,10}\s*/gu;

/** Letter case counts only if nothing else differs, because most metrics ignore it. */
function firstDifference(a: readonly string[], b: readonly string[]): number[] {
  const indexUnder = (key: (word: string) => string) =>
    (a.length > b.length ? a : b).findIndex((_, at) => key(a[at] ?? "") !== key(b[at] ?? ""));
  const indexes = [indexUnder((word) => normalizeCharacters(word).toLowerCase()), indexUnder(String)];
  return indexes.filter((index) => index !== -1).slice(0, 1);
}

/** Keeps the same stretch of every text: the words around the first place where each departs from the first text. */
export function contrasted(texts: readonly string[]): string[] {
  const [first = [], ...others] = texts.map((text): string[] => text.match(WORD) ?? []);
  const differences = others.flatMap((words) => (words.length > 0 ? firstDifference(first, words) : []));
  const places = differences.length > 0 ? differences : [0];
  const isKept = (index: number) =>
    places.some((place) => Math.abs(index - Math.max(place, CONTEXT_WORDS)) <= CONTEXT_WORDS);
  const shorten = (words: string[]) =>
    words.map((word, index) => (isKept(index) ? word : index === 0 || isKept(index - 1) ? "[…] " : "")).join("");
  return [first, ...others].map((words, index) => {
    const text = texts[index] ?? "";
    return text.length <= MAX_WHOLE_CHARACTERS ? text : excerpt(shorten(words).trimEnd(), MAX_CHARACTERS).text;
  });
}
