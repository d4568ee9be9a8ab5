/** Compares texts whatever their letter case, accents, digits, spacing and punctuation. */
import { UNSPACED_CHARACTER, WORD_CHARACTER } from "../../metrics/text.ts";
import { SEPARATORS } from "../row-texts.ts";

export const listed = (words: string): string[] => words.trim().split(/\s+/);

const isAscii = (text: string): boolean => !/[^\0-\x7f]/.test(text);

/** Arabic, Persian, Devanagari and Thai digits. */
const OTHER_DIGIT = /[٠-٩۰-۹०-९๐-๙]/g;
const ZEROS = [0x660, 0x6f0, 0x966, 0xe50];

function asciiDigit(digit: string): string {
  const code = digit.charCodeAt(0);
  return String(code - (ZEROS.findLast((zero) => zero <= code) ?? 0));
}

/** The text with one form of each character, and no invisible ones. Letter case and accents stay. */
export const plain = (text: string): string =>
  isAscii(text)
    ? text
    : text
        .normalize("NFKC")
        .replace(/\p{Cf}/gu, "")
        .replace(OTHER_DIGIT, asciiDigit);

/** The marks that writers may leave out. Those of Devanagari, Thai and kana are part of the letter. */
const OPTIONAL_MARK = /\p{sc=Inherited}(?<![\u3099\u309a])|\p{M}(?<=\p{sc=Hebrew})|\u0640/gu;
const SAME_LETTER: Record<string, string> = { ς: "σ", ß: "ss", ł: "l", ø: "o", đ: "d", ı: "i", ة: "ه", ى: "ي" };

function foldLetters(text: string): string {
  const lower = plain(text).toLowerCase();
  if (isAscii(lower)) return lower;
  const bare = lower.normalize("NFD").replace(OPTIONAL_MARK, "").normalize("NFC");
  return bare.replace(/[ςßłøđıةى]/g, (letter) => SAME_LETTER[letter] ?? letter);
}

/** The text's letters and digits, with one space for whatever lies between them. */
export const fold = (text: string): string => foldLetters(text).replace(SEPARATORS, " ");

/** Russian and Greek names change their endings with their role in the sentence. */
const ENDING = /(?<=\p{sc=Cyrillic}{3})(?:[аеиоуыэюяьіє]{1,2}|[оеыи]м|ого|ому)$|(?<=\p{sc=Greek}{3})[αεηιουω]{1,2}σ?$/u;
const OTHER_ENDING = /[\p{sc=Cyrillic}\p{sc=Greek}]$/u;

const stemsOf = (text: string): string[] =>
  fold(text)
    .trim()
    .split(" ")
    .map((word) => (isAscii(word) ? word : word.replace(ENDING, "")));

/** What two spellings of one name or word have in common. */
export const keyOf = (text: string): string => stemsOf(text).join("");

/** With spaces allowed inside it, a shorter word would be found in ordinary text: "Ina" in "in a". */
const MIN_LENGTH_TO_SPLIT = 7;
const IS_UNSPACED = new RegExp(UNSPACED_CHARACTER, "u");

/** Finds copies of a text in folded text. */
export interface Finder {
  /** A copy holds each of these once its spaces are removed, which is much quicker to check than `pattern`. */
  stems: string[];
  pattern(): RegExp;
}

function wordPattern(stem: string): string {
  const maySplit = stem.length >= MIN_LENGTH_TO_SPLIT || /\d/.test(stem) || IS_UNSPACED.test(stem);
  const letters = maySplit ? [...stem].join(" ?") : stem;
  return OTHER_ENDING.test(stem) ? `${letters}(?:[аеиоуыэюяьіє]{1,2}|[оеыи]м|ого|ому|[αεηιουω]{1,2}σ?)?` : letters;
}

/** Arabic and Hebrew join words such as "and" and "to" to the next word. */
export const JOINED_WORD = "[وفبلكושהבלמכ]";

function startOf(first: string): string {
  if (/\p{sc=Hangul}/u.test(first)) return String.raw`(?<!\p{sc=Hangul})`;
  return IS_UNSPACED.test(first) ? "" : `(?<=(?<!${WORD_CHARACTER})${JOINED_WORD}{0,2})`;
}

export function finderFor(text: string): Finder {
  const stems = stemsOf(text);
  const pattern = () => {
    const letters = [...stems.join("")];
    const end = IS_UNSPACED.test(letters.at(-1) ?? "") ? "" : `(?!${WORD_CHARACTER})`;
    // A possessive may have lost its apostrophe.
    const possessive = letters.length >= MIN_LENGTH_TO_SPLIT ? "s?" : "";
    return new RegExp(startOf(letters[0] ?? "") + stems.map(wordPattern).join(" ?") + possessive + end, "gu");
  };
  return { stems, pattern };
}

/** `fold(text)`, with the place in `text` of each of its characters. */
export function foldWithPlaces(text: string): { folded: string; places: { start: number; end: number }[] } {
  let folded = "";
  const places: { start: number; end: number }[] = [];
  for (const { 0: character, index: start } of text.matchAll(/.[\p{M}\u1160-\u11ff\uff9e\uff9f]*/gsu)) {
    const letters = fold(character);
    if (letters === " " && folded.endsWith(" ")) continue;
    folded += letters;
    while (places.length < folded.length) places.push({ start, end: start + character.length });
  }
  return { folded, places };
}
