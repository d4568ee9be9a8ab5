import { z } from "zod";
import { defineMetric } from "../metric.ts";
import { wrongAnswer } from "../mismatch.ts";
import { normalizeText, wholeWordIndexes } from "../text.ts";

export const exact = defineMetric(
  z.strictObject({ name: z.literal("exact").describe("The answer must be the gold answer and nothing else.") }),
  {
    describe: () =>
      "It must equal the expected answer, ignoring only letter case, spacing, outer quotes and a final full stop: " +
      "any extra word or Markdown scores 0.",
    goldKey: normalizeText,
    // `compareWithGold` has already accepted an equal answer, so any answer that arrives here is wrong.
    score: (_spec, answer, gold) => ({ score: 0, answer, feedback: explain(answer, gold) }),
  },
);

const lettersAndDigits = (text: string) => text.replace(/[^\p{L}\p{N}\p{M}]/gu, "");
const withoutMarkdown = (text: string) => text.replace(/^```\w*\n|^#+ |^[-*>] |[*`]|^_+|(?<!_)_+$/g, "");

/** Tells a formatting mistake from a wrong answer, because the prompt needs a different fix for each. */
function explain(answer: string, gold: string): string {
  const [actual, expected] = [normalizeText(answer), normalizeText(gold)];
  const mismatch = wrongAnswer(gold, answer);
  if (normalizeText(withoutMarkdown(answer)) === expected)
    return `${mismatch} The answer is right but has Markdown around it.`;
  if (lettersAndDigits(expected) !== "" && lettersAndDigits(actual) === lettersAndDigits(expected)) {
    return `${mismatch} They differ only in punctuation, symbols or spaces.`;
  }
  // Match a one-letter answer in upper case only. Otherwise "A" would match every English article "a".
  const occurrences = /^[a-z]$/.test(expected)
    ? wholeWordIndexes(expected.toUpperCase(), answer)
    : wholeWordIndexes(expected, actual);
  if (occurrences.length > 0) return `${mismatch} The expected answer appears among other words, but must stand alone.`;
  if (wholeWordIndexes(actual, expected).length > 0) return `${mismatch} That is only part of the expected answer.`;
  return mismatch;
}
