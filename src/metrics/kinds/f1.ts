import { uniq } from "es-toolkit";
import { z } from "zod";
import { correct, defineMetric, errorBelow } from "../metric.ts";
import { IN_WORD, plain, quote, quoteSome, UNSPACED } from "../text.ts";

export const f1 = defineMetric(
  z.strictObject({
    name: z.literal("f1").describe("Partial credit for the words that the answer shares with the gold answer."),
    errorBelow: errorBelow(0.8),
  }),
  {
    describe: () =>
      "It scores from 0 to 1 by the words that it shares with the expected answer (F1), ignoring letter case, " +
      "punctuation, articles and word order: both missing words and extra words lower the score.",

    goldKey: (gold) => wordsOf(gold).sort().join(" "),

    mark(_spec, answer, gold) {
      const [actual, expected] = [wordsOf(answer), wordsOf(gold)];
      const [missing, extra] = [unmatched(expected, actual), unmatched(actual, expected)];
      const score = (2 * (expected.length - missing.length)) / (expected.length + actual.length);
      if (score === 1) return correct(answer);
      if (score === 0) {
        return { score, answer, feedback: `Expected ${quote(gold)} but got ${quote(answer)}, with no word in common.` };
      }
      const feedback = [
        `Expected ${quote(gold)}.`,
        missing.length > 0 ? `Missing words: ${quoteSome(uniq(missing))}.` : "Every expected word is there.",
        extra.length > 0 && `Extra words: ${quoteSome(uniq(extra))}.`,
      ];
      return { score, answer, feedback: feedback.filter(Boolean).join(" ") };
    },
  },
);

// In a script without spaces, each character is a word. `Intl.Segmenter` would give scores that vary by Node version.
const WORD = new RegExp(
  String.raw`${UNSPACED}\p{M}*|(?:(?<!\S)-(?=\d))?${IN_WORD}+(?:(?<=\d)\.\d+)*(?:(?<=\p{L})[+#]+(?!${IN_WORD}))?`,
  "gu",
);
const ARTICLES = new Set(["a", "an", "the"]);

/** Never returns an empty list: a text with only articles or symbols keeps them. */
function wordsOf(text: string): string[] {
  // "U.S." becomes "us", "don't" becomes "dont" and "1,000" becomes "1000".
  const joined = plain(text).replace(/['*]|(?<=\b[a-z])\.(?=[a-z]\b)|(?<=\d),(?=\d{3}\b)/g, "");
  const words = joined.match(WORD) ?? [plain(text)];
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
