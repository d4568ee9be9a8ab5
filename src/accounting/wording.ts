/**
 * Tests a model's claims about a sentence against its words. Each test errs toward "no", because that only puts a
 * sentence back, while a wrong "yes" loses an instruction.
 */
import { difference, intersection, uniq } from "es-toolkit";
import { normalizeText, wholeWordIndexes } from "../metrics/text.ts";
import { tagOf, withoutListMarker } from "./sentences.ts";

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
const numbersIn = (text: string): string[] => withoutListMarker(text).match(NUMBER) ?? [];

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

/** These two lists are English. In another language they match nothing, and the other tests still apply. */
const PROHIBITION = /\b(?:never|not|no|nothing|none|nor|cannot|avoid|without|refuse|forbidden|prohibited)\b|n't\b/;
const DIRECTIVE =
  /\b(?:must|only|always|if|unless|when|whenever|should|shall|may|requir\w+|polic\w+|rules?|(?:ha(?:ve|s)|needs?|are|is) to)\b/;

const forbids = (text: string) => PROHIBITION.test(normalizeText(text));
/** "Nothing else" forbids, but "only" and "alone" say the same. */
const restricts = (text: string) => forbids(text) || /\b(?:only|alone|just|exactly)\b/.test(normalizeText(text));

const MIN_SHARED_STEMS = 1 / 3;

/** Whether `cited`, some sentences of `prompt`, can say what `sentence` says. */
export function canSay(sentence: string, cited: readonly string[], prompt: string): boolean {
  const citedText = cited.join("\n");
  const [stems, promptText] = [stemsOf(sentence), normalizeText(prompt)];
  return (
    intersection(stems, stemsOf(citedText)).length >= MIN_SHARED_STEMS * Math.max(1, stems.length) &&
    (!forbids(sentence) || restricts(citedText)) &&
    numbersIn(sentence).every((number) => cited.flatMap(numbersIn).includes(number)) &&
    (sentence.match(LITERAL) ?? []).every((text) => wholeWordIndexes(normalizeText(text), promptText).length > 0) &&
    difference(itemsIn(sentence).flatMap(stemsOf), stemsOf(prompt)).length === 0
  );
}

const soundsBinding = (text: string) => forbids(text) || DIRECTIVE.test(normalizeText(text));

/** A command starts with its verb, so a sentence that starts with one of these is none. */
const NO_VERB = /^(?:you|your|we|our|i|this|these|it|hello|hi|welcome|thanks|thank|good)\b/;

/** Whether a sentence can be a mere greeting or remark. Only an English one can pass. */
export const canBeRemark = (sentence: string): boolean =>
  NO_VERB.test(normalizeText(sentence)) &&
  !soundsBinding(sentence) &&
  numbersIn(sentence).length === 0 &&
  sentence.match(LITERAL) === null;

/** Whether a sentence only lays out the prompt: a tag, a rule or a short heading. */
export function isLayout(sentence: string): boolean {
  const isHeading = /^#{1,6}\s/.test(sentence) && wordsOf(sentence).length <= MAX_ITEM_WORDS;
  return tagOf(sentence) !== undefined || wordsOf(sentence).length === 0 || (isHeading && !soundsBinding(sentence));
}
