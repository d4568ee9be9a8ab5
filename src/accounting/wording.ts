/**
 * Tests a model's claims about a sentence against its words. Each test errs toward "no", because that only puts a
 * sentence back, while a wrong "yes" loses an instruction.
 */
import { difference, intersection, uniq } from "es-toolkit";
import { normalizeText, wholeWordIndexes } from "../metrics/text.ts";
import { isHeading, tagOf, withoutListMarker } from "./sentences.ts";

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

/** Splits at spaces first, because segmenting one long text takes quadratic time in Node 20. */
const wordsOf = (text: string): string[] =>
  normalizeText(text)
    .split(/[ 。]/)
    .flatMap((piece) =>
      [...segmenter.segment(piece)].flatMap(({ segment, isWordLike }) => (isWordLike ? [segment] : [])),
    );

const STEM_LENGTH = 5;
const COMMON_WORD =
  /^(?:a|an|the|of|to|in|on|at|by|as|for|with|from|and|or|is|are|be|it|its|that|this|these|you|your|we|our|please)$/;

/** The words that carry meaning, cut short so that "escalate" matches "escalation". */
export const stemsOf = (text: string): string[] =>
  uniq(wordsOf(text).flatMap((word) => (COMMON_WORD.test(word) ? [] : [word.replace(/s$/, "").slice(0, STEM_LENGTH)])));

const NUMBER = /\p{Nd}+(?:[.,:]\p{Nd}+)*/gu;
const NUMBER_WORDS = ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
/** A number in words counts where it sets a limit, as in "one to five". "We have five queues" only counts a list. */
const LIMIT_IN_WORDS = new RegExp(
  `(?<=\\b(?:to|and|most|least|than|within|under|over|exactly|in) )(?:${NUMBER_WORDS.join("|")})\\b`,
  "gi",
);

export const numbersIn = (text: string): string[] =>
  withoutListMarker(text)
    .replace(LIMIT_IN_WORDS, (word) => String(2 + NUMBER_WORDS.indexOf(word.toLowerCase())))
    .match(NUMBER) ?? [];

/** Text that no other wording can stand for: addresses, tags, quotations, identifiers and words in capitals. */
const LITERAL =
  /https?:\/\/[^\s)>]*[^\s)>.,]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+|<[\w-]+>|(?<=["“`「])[^"“”`「」\s,:][^"“”`「」\n]{0,60}(?=["”`」])|[\p{L}\p{N}]+(?:_[\p{L}\p{N}]+)+|\p{Lu}{3,}/gu;

const MAX_ITEM_WORDS = 3;

/** The items of a list such as "red, green or blue". A sentence of a few words, or a term before a colon, is one too. */
function itemsIn(sentence: string): string[] {
  const text = withoutListMarker(sentence);
  const isShort = (item: string) => wordsOf(item).length <= MAX_ITEM_WORDS;
  const [term = ""] = text.split(/[:：]/);
  const [lead = "", ...rest] = text.split(/[,;|、，；:：]|\s(?:and|or)\s/).filter((item) => item.trim() !== "");
  const items = rest.filter(isShort);
  // The first item has no separator before it, so it is the last word of what leads up to the list.
  const first = rest[0] && isShort(rest[0]) && !/[:：]/.test(text) ? wordsOf(lead).slice(-1) : [];
  return [...(isShort(term) ? [term] : []), ...(items.length >= 2 ? [...first, ...items] : [])];
}

/** These lists are English. In another language they match nothing, and the other tests still apply. */
const PROHIBITION = /\b(?:never|not|no|nothing|none|nor|cannot|avoid|without|refuse|forbidden|prohibited)\b|n't\b/;
const DIRECTIVE =
  /\b(?:must|only|always|if|unless|when|whenever|should|shall|will|may|(?:il)?legal|requir\w+|polic\w+|rules?|(?:ha(?:ve|s)|needs?|are|is) to)\b/;

const NOTHING_ELSE = /\b(?:nothing (?:else|more)|no other)\b/g;

const forbids = (text: string) => PROHIBITION.test(normalizeText(text).replace(NOTHING_ELSE, ""));
const restricts = (text: string) =>
  PROHIBITION.test(normalizeText(text)) || /\b(?:only|alone|just|exactly|single|one word)\b/.test(normalizeText(text));

const MIN_SHARED_STEMS = 1 / 3;

/** Whether `cited`, some sentences of `prompt`, can say what `sentence` says. */
export function canSay(sentence: string, cited: readonly string[], prompt: string): boolean {
  const citedText = cited.join("\n");
  const [stems, promptText] = [stemsOf(sentence), normalizeText(prompt)];
  return (
    intersection(stems, stemsOf(citedText)).length >= MIN_SHARED_STEMS * Math.max(1, stems.length) &&
    [forbids, restricts].every((test) => !test(sentence) || test(citedText)) &&
    numbersIn(sentence).every((number) => cited.flatMap(numbersIn).includes(number)) &&
    (sentence.match(LITERAL) ?? []).every((text) => wholeWordIndexes(normalizeText(text), promptText).length > 0) &&
    difference(itemsIn(sentence).flatMap(stemsOf), stemsOf(prompt)).length === 0
  );
}

const soundsBinding = (text: string) => restricts(text) || DIRECTIVE.test(normalizeText(text));

/** How a greeting, thanks, a bare role or an aside about the company starts. */
const REMARK_START =
  /^(?:hello|hi|welcome|thanks|thank you|good luck|you(?: are|'re) an?(?!.*\b(?:who|that|and you)\b)|we|our)\b/;

/** Whether a sentence can be a mere greeting or remark. Only an English one can pass. */
export const canBeRemark = (sentence: string): boolean =>
  REMARK_START.test(normalizeText(sentence)) &&
  !soundsBinding(sentence) &&
  numbersIn(sentence).length === 0 &&
  sentence.match(LITERAL) === null;

/** Whether a sentence only lays out the prompt: a bare tag, a rule, a bracket, or a plain heading with text under it. */
export function isLayout(sentence: string, next = "#"): boolean {
  if (tagOf(sentence)) return !sentence.includes("=");
  if (!isHeading(sentence)) return /^[-=*_{}[\],\s]+$/.test(sentence);
  const isPlain = wordsOf(sentence).length <= MAX_ITEM_WORDS && !soundsBinding(sentence) && !sentence.includes("_");
  return isPlain && !next.startsWith(`${sentence.split(" ")[0]} `) && next !== "#";
}

/** Whether `copy` differs from `sentence` only by lost words, other numbers, or a word such as "always" for "never". */
export const addsNothing = (sentenceStems: readonly string[], copyStems: readonly string[]): boolean =>
  difference(copyStems, sentenceStems).every((stem) => /^(?:\p{Nd}.*|alway|never|may|do|not)$/u.test(stem));

/** Whether `added` may contradict `sentence`, by giving other numbers or another code block for the same subject. */
export function mayConflict(sentence: string, added: string): boolean {
  const areBlocks = [sentence, added].every((text) => /^(?:```|~~~)/.test(text));
  const hasOtherNumbers =
    numbersIn(sentence).length > 0 && difference(numbersIn(added), numbersIn(sentence)).length > 0;
  return (areBlocks || hasOtherNumbers) && intersection(stemsOf(sentence), stemsOf(added)).length > 0;
}
