import { z } from "zod";
import { correctResult, defineMetric } from "../metric.ts";
import { normalizeText, quoteShort, wholeWordIndexes } from "../text.ts";

export const contains = defineMetric(
  z.strictObject({
    name: z.literal("contains").describe("The gold answer must appear in the answer, as whole words."),
  }),
  {
    describe: () =>
      "It must contain the expected answer as whole words, ignoring letter case; other words are allowed.",
    goldKey: normalizeText,
    score(_spec, answer, gold) {
      const [text, phrase] = [withoutEmphasis(normalizeText(answer)), withoutEmphasis(normalizeText(gold))];
      if (wholeWordIndexes(phrase, text).some((index) => standsAlone(phrase, text, index)))
        return correctResult(answer);
      const hint = text.includes(phrase) ? " It appears only as part of a longer word or number." : "";
      return {
        score: 0,
        answer,
        feedback: `The answer ${quoteShort(answer)} does not contain ${quoteShort(gold)}.${hint}`,
      };
    },
  },
);

const withoutEmphasis = (text: string) => text.replace(/\*\*(?=\p{L})|(?<=\p{L})\*\*/gu, "");

/** Rejects matches inside a longer number or name: `5` in `-5`, `1.5` or `5,000`, and `C` in `C++`. */
function standsAlone(phrase: string, text: string, index: number): boolean {
  const before = text.slice(Math.max(0, index - 2), index);
  const after = text.slice(index + phrase.length, index + phrase.length + 2);
  if (/^\d/.test(phrase) && /(?:\d[.,/]|(?<![\p{L}\p{N}])[-.])$/u.test(before)) return false;
  if (/\d$/.test(phrase) && /^[.,/]\d/.test(after)) return false;
  return !(/\p{L}$/u.test(phrase) && /^(?:\+\+|#)/.test(after));
}
