import { z } from "zod";
import { defineMetric } from "../metric.ts";
import { wrongAnswer } from "../mismatch.ts";
import { placesOf, plain } from "../text.ts";

export const exact = defineMetric(
  z.strictObject({ name: z.literal("exact").describe("The answer must be the gold answer and nothing else.") }),
  {
    describe: () =>
      "It must equal the expected answer, ignoring only letter case, spacing, outer quotes and a final full stop: " +
      "any extra word or Markdown scores 0.",
    goldKey: plain,
    mark: (_spec, answer, gold) => ({ score: 0, answer, feedback: explain(answer, gold) }),
  },
);

const lettersAndDigits = (text: string) => text.replace(/[^\p{L}\p{N}\p{M}]/gu, "");
const withoutMarkdown = (text: string) => text.replace(/^```\w*\n|^#+ |^[-*>] |[*`]|^_+|(?<!_)_+$/g, "");

/** A near miss calls for a rule about format, and a wrong answer for one about content, so tell them apart. */
function explain(answer: string, gold: string): string {
  const [got, wanted] = [plain(answer), plain(gold)];
  const mismatch = wrongAnswer(gold, answer);
  if (plain(withoutMarkdown(answer)) === wanted) return `${mismatch} The answer is right but has Markdown around it.`;
  if (lettersAndDigits(wanted) !== "" && lettersAndDigits(got) === lettersAndDigits(wanted)) {
    return `${mismatch} They differ only in punctuation, symbols or spaces.`;
  }
  // A one-letter answer such as "A" would otherwise be found in every article.
  const buried = /^[a-z]$/.test(wanted) ? placesOf(wanted.toUpperCase(), answer) : placesOf(wanted, got);
  if (buried.length > 0) return `${mismatch} The expected answer appears among other words, but must stand alone.`;
  if (placesOf(got, wanted).length > 0) return `${mismatch} That is only part of the expected answer.`;
  return mismatch;
}
