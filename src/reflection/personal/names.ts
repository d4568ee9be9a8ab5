/** Finds people's names in the scripts that put spaces between words. */
import type { Detail } from "./detail.ts";
import { PROPER_NOUNS } from "./lexicon.ts";
import { PARTICLES } from "./name-cues.ts";
import { type Cue, cueBefore, type Reading, runFrom, type Word } from "./words.ts";

const isLatin = ({ key }: Word): boolean => /[a-z]/.test(key);

const whole = (run: readonly (Word | undefined)[], doubts?: Partial<Detail>): Detail => ({
  kind: "person's name",
  text: run.map((word) => word?.text).join(" "),
  ...doubts,
});

/** One word of a name. The commonest words never count, or "Mark Price" would rule out "price". */
const partsOf = (run: readonly Word[], doubts?: Partial<Detail>): Detail[] =>
  run
    .filter(
      ({ key, text, isCommon, isCapitalized }) =>
        !isCommon && !PARTICLES.has(key) && text.length >= (isCapitalized ? 3 : 4),
    )
    .filter(({ key }) => !PROPER_NOUNS.has(key))
    .map((word) => whole([word], { mustBeMostlyName: true, needsCapitals: !word.isUnusual, ...doubts }));

/** The name as written, and as its first and last word in either order. */
function formsOf(run: readonly Word[], doubts?: Partial<Detail>): Detail[] {
  const [first, last] = [run[0], run.at(-1)];
  return [run, [first, last], [last, first]].map((words) => whole(words, doubts));
}

/** Capitalized words that may be a name, and what their surroundings say. */
interface Run {
  run: Word[];
  first: Word;
  last: Word;
  previous?: Word;
  cue: Cue;
  language: Reading["language"];
  /** Whether a capital here marks a name. A word may also have one for starting a sentence, or being a German noun. */
  capitalsTell: boolean;
  /** The words head a message, as in "From Jo Doe:", or sign it. */
  isSender: boolean;
}

function introducedName({ run, first, previous }: Run): Detail[] {
  return [
    ...(first.isKnown || first.isUnusual ? [whole([previous, first], { needsCapitals: first.isCommon })] : []),
    ...(run.length > 1 ? formsOf(run, { needsCapitals: run.every(({ isCommon }) => isCommon) }) : []),
    ...partsOf(run),
  ];
}

function singleName({ first: word, previous, cue, language, capitalsTell, isSender }: Run): Detail[] {
  const isGreeted = cue === "greeting";
  if (isGreeted && word.isGiven) return partsOf([word]);
  const isPlace =
    previous && (/^(?:san|santa|saint|st|sao)$/.test(previous.key) || PROPER_NOUNS.has(previous.key + word.key));
  const isTooShort = word.key.length < 4 && language !== "english" && !isGreeted;
  if (!word.isUnusual || isPlace || isTooShort || cue === "product") return [];
  // Many companies bear a surname, but few in Russian or Greek.
  const isListed = word.isGiven || (word.isSurname && (isGreeted || !isLatin(word)));
  return isSender || (isListed && (capitalsTell || isGreeted)) ? partsOf([word], { mustBeRare: true }) : [];
}

/** Whether the lists of names support reading these as the two ends of a name, in either order. */
function isListedPair(first: Word, last: Word): boolean {
  // "To" and "Do" are surnames too, and headlines capitalize them.
  const endsInSurname = last.isSurname && !(last.isCommon && last.key.length < 4);
  if (first.isGiven) return endsInSurname || first.isUnusual || last.isUnusual;
  if (first.isSurname && last.isGiven) return first.isUnusual || last.isUnusual;
  return endsInSurname && first.isUnusual && last.isUnusual;
}

function fullName({ run, first, last, cue, language, capitalsTell, isSender }: Run): Detail[] {
  if (PROPER_NOUNS.has(run.map(({ key }) => key).join(""))) return [];
  const isListed = isListedPair(first, last);
  // Only for English is there a dictionary to show that a word is unusual.
  const isUnlisted =
    run.every((word) => word.isUnusual || word.isInitial || PARTICLES.has(word.key)) &&
    (cue === "greeting" || (cue !== "product" && language === "english" && isLatin(first)));
  if (!isListed && !isUnlisted) return [];

  const isProductLike = cue === "product" || (PROPER_NOUNS.has(first.key) && !last.isSurname);
  const mustBeRare = isProductLike || (!isListed && !isSender);
  const needsCapitals = run.every(({ isCommon }) => isCommon);
  const forms = formsOf(run, { mustBeRare, needsCapitals, mustBeMostlyName: language === "german" && !last.isKnown });
  if (isProductLike) return forms;
  // With no listed name in it, the pair may be a product, and its first word a brand.
  const parts = (isListed || cue === "greeting" ? run : [last]).filter(
    (word) => word.isKnown || capitalsTell || isSender || (word !== first && language === "other"),
  );
  return [...forms, ...partsOf(parts, { mustBeRare })];
}

function capitalizedName(reading: Reading, index: number, cue: Cue): Detail[] {
  const { words, gaps, language } = reading;
  const isIntroduced = cue === "introduction";
  const run = runFrom(reading, index, (word) => word.isCapitalized && (isIntroduced || word.isUnusual || word.isKnown));
  const [before = "", after = ""] = [gaps[index], gaps[index + run.length]];
  const startsSentence = index === 0 || /[.!?:\n"“«¿¡]/.test(before);
  const endsLine = /^ ?["\n]/.test(after) || index + run.length === words.length;
  // A single word after "From" or "name:" is as likely a company.
  const isSender =
    run.length > 1 ? /^ ?[:<]/.test(after) || (endsLine && /[,:\n]/.test(before)) : endsLine && /[,\n]/.test(before);
  const find = isIntroduced ? introducedName : run.length === 1 ? singleName : fullName;
  return find({
    run,
    first: run[0] as Word,
    last: run.at(-1) as Word,
    previous: words[index - 1],
    cue,
    language,
    capitalsTell: language === "english" || (language === "other" && !startsSentence),
    isSender: cue === "greeting" && isSender,
  });
}

/** A name in a script that has no capitals, or written in one case throughout. */
function uncapitalizedName(reading: Reading, index: number, cue: Cue): Detail[] {
  const isIntroduced = cue === "introduction";
  const isEnglish = reading.language === "english";
  const run = runFrom(reading, index, (word, count) =>
    word.isCommon ? count === 1 && word.isSurname && word.key.length >= 4 : count === 1 || word.isSurname,
  );
  const [first, last] = [run[0], run.at(-1)] as [Word, Word];
  const doubts = { mustBeMostlyName: true };
  const looksLikeName = (word: Word) => word.isKnown || (isEnglish && word.isUnusual);

  if (isIntroduced) {
    const parts = run.filter((word) => looksLikeName(word) || (first.isGiven && word.isCaseless));
    const isPair = run.length > 1 && (first.isCaseless || looksLikeName(first));
    return [...(isPair ? formsOf(run, doubts) : []), ...(looksLikeName(first) ? partsOf(parts) : [])];
  }
  const greeted =
    cue === "greeting" && first.isGiven && first.isUnusual && (isEnglish || first.isCaseless) ? partsOf([first]) : [];
  if (run.length === 1 || PROPER_NOUNS.has(run.map(({ key }) => key).join(""))) return greeted;

  const isLongEnough = run.every(
    ({ text, isCaseless, key }) => text.length >= (isEnglish || isCaseless ? 2 : 4) || PARTICLES.has(key),
  );
  if (first.isGiven && isLongEnough && (last.isSurname || (last.isGiven && last.isCaseless)))
    return [...formsOf(run, doubts), ...(isEnglish || first.isCaseless ? partsOf(run) : [])];
  const isHalfListed = first.isCaseless
    ? (first.isGiven && first.text.length >= 4) || (last.isSurname && /\p{sc=Devanagari}/u.test(last.key))
    : isEnglish && first.isGiven && first.isUnusual && (last.isUnusual || cue === "greeting") && first.text.length >= 4;
  return isHalfListed ? [whole(run, { ...doubts, mustBeRare: cue !== "greeting" && !isEnglish }), ...greeted] : greeted;
}

export const namesIn = (reading: Reading): Detail[] =>
  reading.words.flatMap((word, index) => {
    if (word.cannotBeName || word.isInitial || (word.isCommon && !word.isCapitalized)) return [];
    const find = word.isCapitalized ? capitalizedName : uncapitalizedName;
    return find(reading, index, cueBefore(reading, index));
  });
