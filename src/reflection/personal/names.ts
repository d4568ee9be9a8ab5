/** Finds people's names in the scripts that put spaces between words. */
import type { Detail } from "./detail.ts";
import { PROPER_NOUNS } from "./lexicon.ts";
import { PARTICLES } from "./name-cues.ts";
import { type Cue, cueBefore, type Reading, runFrom, type Word } from "./words.ts";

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

function capitalizedName(reading: Reading, index: number, cue: Cue): Detail[] {
  const { words, gaps, language } = reading;
  const isIntroduced = cue === "introduction";
  const run = runFrom(reading, index, (word) => word.isCapitalized && (isIntroduced || word.isUnusual || word.isKnown));
  const [first, last] = [run[0], run.at(-1)] as [Word, Word];
  const startsSentence = index === 0 || /[.!?:\n"“«¿¡]/.test(gaps[index] ?? "");
  // Elsewhere, a word that no list has may be an ordinary one that happens to take a capital.
  const capitalsTell = language === "english" || (language === "other" && !startsSentence);
  const isSignedOrAddressed =
    cue === "greeting" && (/^ ?[:<\n"]/.test(gaps[index + run.length] ?? "") || index + run.length === words.length);

  if (isIntroduced) {
    const needsCapitals = run.every(({ isCommon }) => isCommon);
    const titled = whole([words[index - 1], first], { needsCapitals: first.isCommon });
    return [
      ...(first.isKnown || first.isUnusual ? [titled] : []),
      ...(run.length > 1 ? formsOf(run, { needsCapitals }) : []),
      ...partsOf(run),
    ];
  }
  if (run.length === 1) {
    if (cue === "greeting" && first.isGiven) return partsOf(run);
    if (/^(?:san|santa|saint|st|sao)$/.test(words[index - 1]?.key ?? "")) return [];
    const isSignature = isSignedOrAddressed && /[,\n]/.test(gaps[index] ?? "");
    // Many companies bear a surname, but few in Russian or Greek.
    const isName = first.isGiven || (first.isSurname && (cue === "greeting" || !/[a-z]/.test(first.key)));
    const isLikely = isSignature || (isName && cue !== "article" && (capitalsTell || cue === "greeting"));
    return first.isUnusual && isLikely ? partsOf(run, { mustBeRare: true }) : [];
  }

  if (PROPER_NOUNS.has(run.map(({ key }) => key).join(""))) return [];
  const [allUnusual, noneUnusual] = [
    run.every((word) => word.isUnusual || word.isInitial || PARTICLES.has(word.key)),
    !run.some((word) => word.isUnusual),
  ];
  const isListed =
    (first.isGiven && (last.isSurname || last.isUnusual || first.isUnusual)) ||
    (first.isSurname && last.isGiven && !noneUnusual) ||
    (first.isUnusual && last.isSurname && last.isUnusual);
  const isUnlisted =
    allUnusual && cue !== "article" && ((language === "english" && /[a-z]/.test(first.key)) || cue === "greeting");
  if (!isListed && !isUnlisted) return [];
  const isProductLike = cue === "article" || (PROPER_NOUNS.has(first.key) && !last.isSurname);
  const mustBeRare = isProductLike || (!isListed && !isSignedOrAddressed);
  const parts = run.filter(
    (word) => word.isKnown || capitalsTell || isSignedOrAddressed || (word !== first && language === "other"),
  );
  return [
    ...formsOf(run, {
      mustBeRare,
      needsCapitals: run.every(({ isCommon }) => isCommon),
      mustBeMostlyName: language === "german" && !last.isKnown,
    }),
    // With no listed name in it, the pair may be a product, and each of its words a brand.
    ...(isProductLike || (!isListed && cue !== "greeting") ? [] : partsOf(parts, { mustBeRare })),
  ];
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
    : isEnglish && first.isGiven && first.isUnusual && last.isUnusual && first.text.length >= 4;
  return isHalfListed ? [whole(run, { ...doubts, mustBeRare: cue !== "greeting" && !isEnglish }), ...greeted] : greeted;
}

export const namesIn = (reading: Reading): Detail[] =>
  reading.words.flatMap((word, index) => {
    if (word.cannotBeName || word.isInitial || (word.isCommon && !word.isCapitalized)) return [];
    const find = word.isCapitalized ? capitalizedName : uncapitalizedName;
    return find(reading, index, cueBefore(reading, index));
  });
