/** Reads a text as words, each with what speaks for and against its being part of a name. */
import { memoize } from "es-toolkit";
import { WORD_CHARACTER } from "../../metrics/text.ts";
import { JOINED_WORD, keyOf } from "./folding.ts";
import { COMMON_WORDS, GIVEN_NAMES, isInDictionary, SURNAMES } from "./lexicon.ts";
import { ARTICLES, GERMAN_WORDS, GREETINGS, INTRODUCTIONS, PARTICLES, PRODUCT_FIELDS, TITLES } from "./name-cues.ts";

const WORD = new RegExp(`${WORD_CHARACTER}{1,60}(?:['’]${WORD_CHARACTER}{3,60})?`, "gu");
const MAX_NAME_WORDS = 4;
const MAX_CUE_WORDS = 3;

/** Endings that mark a surname, as `keyOf` leaves them: Slavic, Spanish, Nordic, Greek, Hebrew and Arabic. */
const SURNAME_FORM =
  /...(?:[ое]в|[ое]вич|[ое]вн|енк|[сц]к|sk[ia]|wicz|ovic|enko|escu|[dnr][ei]z|sson|πουλ|ακ|[ια]δ|וביץ|סקי|שטיין|ברג)$|^ال...+ي$/u;
const STARTS_WITH_JOINED_WORD = new RegExp(`^${JOINED_WORD}...`, "u");

function describeWord(written: string) {
  const rest = written.slice(1);
  const isJoined =
    STARTS_WITH_JOINED_WORD.test(written) && !GIVEN_NAMES.has(keyOf(written)) && GIVEN_NAMES.has(keyOf(rest));
  const key = keyOf(isJoined ? rest : written);
  const isCapitalized = /^\p{Lu}.*\p{Ll}/u.test(written);
  const isCaseless = written.toLowerCase() === written.toUpperCase();
  const isGiven = GIVEN_NAMES.has(key);
  const isSurname = SURNAMES.has(key) || ((isCapitalized || isCaseless) && SURNAME_FORM.test(key));
  return {
    text: isJoined ? rest : written,
    key,
    isCapitalized,
    isCaseless,
    isGiven,
    isSurname,
    isKnown: isGiven || isSurname,
    isCommon: COMMON_WORDS.has(key),
    isUnusual: !isInDictionary(key),
    isInitial: /^\p{Lu}$/u.test(written),
    cannotBeName: /\d/.test(key) || [ARTICLES, GREETINGS, INTRODUCTIONS].some((cues) => cues.has(key)),
  };
}

export type Word = ReturnType<typeof describeWord>;

/** A text's words, and what lies before each of them. The last gap follows the last word. */
export interface Reading {
  words: Word[];
  gaps: string[];
  language: "english" | "german" | "other";
}

function languageOf(words: readonly Word[]): Reading["language"] {
  const small = words.filter(({ isCapitalized }) => !isCapitalized);
  const english = small.filter(({ isCommon }) => isCommon).length;
  if (english >= Math.max(2, 0.6 * small.length)) return "english";
  return words.some(({ key }) => GERMAN_WORDS.has(key)) ? "german" : "other";
}

export type Cue = "introduction" | "greeting" | "product" | undefined;

export function cueBefore({ words, gaps }: Reading, index: number): Cue {
  const [previous, gap = ""] = [words[index - 1], gaps[index]];
  if (!previous || gap.length > 8 || /[?;(/@#]/.test(gap)) return undefined;
  // Only a short title may end in a full stop. After any other word, one ends the sentence.
  const endsSentence = gap.includes(".") && previous.key.length > 4;
  if (TITLES.has(previous.text) && !endsSentence) return "introduction";
  let phrase = "";
  let cue: Cue = gap === " " && ARTICLES.has(previous.key) ? "product" : undefined;
  for (let back = 1; back <= Math.min(MAX_CUE_WORDS, index); back++) {
    phrase = words[index - back]?.key + phrase;
    if (INTRODUCTIONS.has(phrase) && !endsSentence) return "introduction";
    if (GREETINGS.has(phrase)) cue = "greeting";
    if (PRODUCT_FIELDS.has(phrase)) return "product";
  }
  return cue;
}

/** The words from `index` on that could be one name, with any initials and particles between them. */
export function runFrom(
  { words, gaps }: Reading,
  index: number,
  accepts: (word: Word, count: number) => boolean,
): Word[] {
  let [end, count] = [index + 1, 1];
  for (let next = end; count < MAX_NAME_WORDS; next++) {
    const [word, gap = ""] = [words[next], gaps[next]];
    if (!word || !(words[next - 1]?.isInitial ? /^\.? ?$/ : /^(?: {1,2}|[-_])$/).test(gap)) break;
    if (word.isInitial || PARTICLES.has(word.key)) continue;
    if (word.cannotBeName || !accepts(word, count)) break;
    [end, count] = [next + 1, count + 1];
  }
  return words.slice(index, end);
}

/** Returns a function that reads texts. It remembers the words that it has seen, which saves most of the work. */
export function wordReader(): (text: string) => Reading {
  const describe = memoize(describeWord);
  return (text) => {
    const [words, gaps]: [Word[], string[]] = [[], []];
    let end = 0;
    for (const { 0: written, index } of text.matchAll(WORD)) {
      words.push(describe(written));
      gaps.push(text.slice(end, index));
      end = index + written.length;
    }
    return { words, gaps: [...gaps, text.slice(end)], language: languageOf(words) };
  };
}
