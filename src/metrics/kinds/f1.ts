import { uniq } from "es-toolkit";
import { z } from "zod";
import { correctResult, defineMetric, errorBelowSetting } from "../metric.ts";
import { normalizeText, quoteList, quoteShort, UNSPACED_CHARACTER, WORD_CHARACTER } from "../text.ts";

export const f1 = defineMetric(
  z.strictObject({
    name: z.literal("f1").describe("Partial credit for the words that the answer shares with the gold answer."),
    errorBelow: errorBelowSetting(0.8),
  }),
  {
    describe: () =>
      "It scores from 0 to 1 by the words that it shares with the expected answer (F1), ignoring letter case, " +
      "punctuation, articles and word order: both missing words and extra words lower the score.",

    goldKey: (gold) => wordsOf(gold).sort().join(" "),

    score(_spec, answer, gold) {
      const [actual, expected] = [wordsOf(answer), wordsOf(gold)];
      const [missing, extra] = [unmatched(expected, actual), unmatched(actual, expected)];
      const score = (2 * (expected.length - missing.length)) / (expected.length + actual.length);
      if (score === 1) return correctResult(answer);
      if (score === 0) {
        return {
          score,
          answer,
          feedback: `Expected ${quoteShort(gold)} but got ${quoteShort(answer)}, with no word in common.`,
        };
      }
      const feedback = [
        `Expected ${quoteShort(gold)}.`,
        missing.length > 0 ? `Missing words: ${quoteList(uniq(missing))}.` : "Every expected word is there.",
        extra.length > 0 && `Extra words: ${quoteList(uniq(extra))}.`,
      ];
      return { score, answer, feedback: feedback.filter(Boolean).join(" ") };
    },
  },
);

// Matches one word. In a script without spaces, each character is a word. `Intl.Segmenter` is not used, because its
// scores would vary by Node version.
const WORD = new RegExp(
  String.raw`${UNSPACED_CHARACTER}\p{M}*|(?:(?<!\S)-(?=\d))?${WORD_CHARACTER}+(?:(?<=\d)\.\d+)*(?:(?<=\p{L})[+#]+(?!${WORD_CHARACTER}))?`,
  "gu",
);
const ARTICLES = new Set(["a", "an", "the"]);

/** Never returns an empty list: a text with only articles or symbols keeps them. */
function wordsOf(text: string): string[] {
  // "U.S." becomes "us", "don't" becomes "dont" and "1,000" becomes "1000".
  const joined = normalizeText(text).replace(/['*]|(?<=\b[a-z])\.(?=[a-z]\b)|(?<=\d),(?=\d{3}\b)/g, "");
  const words = joined.match(WORD) ?? [normalizeText(text)];
  const content = words.filter((word) => !ARTICLES.has(word));
  return content.length > 0 ? content : words;
}

/** Returns the words that have no match in `others`. Each word in `others` can match only once. */
function unmatched(words: string[], others: string[]): string[] {
  const remaining = new Map<string, number>();
  for (const word of others) remaining.set(word, (remaining.get(word) ?? 0) + 1);
  return words.filter((word) => {
    const count = remaining.get(word) ?? 0;
    remaining.set(word, count - 1);
    return count <= 0;
  });
}
