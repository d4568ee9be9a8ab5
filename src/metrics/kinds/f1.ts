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
      const [got, wanted] = [wordsOf(answer), wordsOf(gold)];
      const [missing, extra] = [unmatched(wanted, got), unmatched(got, wanted)];
      const score = (2 * (wanted.length - missing.length)) / (wanted.length + got.length);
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

// A character is a word where a script has no spaces. `Intl.Segmenter` would score differently from one Node to the next.
const WORD = new RegExp(
  String.raw`${UNSPACED}\p{M}*|(?:(?<!\S)-(?=\d))?${IN_WORD}+(?:(?<=\d)\.\d+)*(?:(?<=\p{L})[+#]+(?!${IN_WORD}))?`,
  "gu",
);
const ARTICLES = new Set(["a", "an", "the"]);

/** Never empty: a text of articles or symbols alone is compared as it is. */
function wordsOf(text: string): string[] {
  // "U.S." is "us", "don't" is "dont" and "1,000" is "1000".
  const joined = plain(text).replace(/['*]|(?<=\b[a-z])\.(?=[a-z]\b)|(?<=\d),(?=\d{3}\b)/g, "");
  const words = joined.match(WORD) ?? [plain(text)];
  const content = words.filter((word) => !ARTICLES.has(word));
  return content.length > 0 ? content : words;
}

/** The words left once each of `others` has cancelled one equal word. */
function unmatched(words: string[], others: string[]): string[] {
  const left = new Map<string, number>();
  for (const word of others) left.set(word, (left.get(word) ?? 0) + 1);
  return words.filter((word) => {
    const count = left.get(word) ?? 0;
    left.set(word, count - 1);
    return count <= 0;
  });
}
