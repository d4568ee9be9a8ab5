import { z } from "zod";
import { correctResult, defineMetric } from "../metric.ts";
import { numbersIn, type WrittenNumber } from "../numbers.ts";
import { normalizeText, quoteShort } from "../text.ts";

const settings = z.strictObject({
  name: z.literal("number").describe("The last number in the answer must equal the gold number."),
  tolerance: z.number().min(0).default(0).describe("How far the number may be from the gold number."),
  relativeTolerance: z.number().min(0).max(1).default(0).describe("The same, as a share of the gold number."),
});
type Spec = z.output<typeof settings>;

export const number = defineMetric(settings, {
  describe: (spec) =>
    `The last number in it, written in digits, must ${closeness(spec)} the expected number; ` +
    "other words, units and earlier numbers are ignored.",

  goldKey(gold) {
    const [first] = numbersIn(gold);
    return first ? (longInteger(first) ?? first.value.toPrecision(15)) : normalizeText(gold);
  },

  checkGold(_spec, gold) {
    const { length } = numbersIn(gold);
    if (length === 1) return undefined;
    return {
      cause: `The answer ${quoteShort(gold)} holds ${length === 0 ? "no number" : `${length} numbers`}, but the metric is "number".`,
      fix: 'Write one number in digits, or use the metric "exact".',
    };
  },

  score(spec, answer, gold) {
    const [goldNumber] = numbersIn(gold);
    const found = numbersIn(answer);
    const last = found.at(-1);
    const expected = `Expected ${goldNumber?.text ?? quoteShort(gold)}`;
    if (!last) return { score: 0, feedback: `${expected} but the answer holds no number in digits.` };
    if (last.endsRange) return { score: 0, feedback: `${expected} but the answer ends on a range, not one number.` };
    const isRight = (candidate: WrittenNumber) => goldNumber !== undefined && matches(spec, candidate, goldNumber);
    if (isRight(last)) return correctResult(last.text);
    const hint = found.some(isRight) ? " The expected number appears earlier, but only the last one counts." : "";
    return {
      score: 0,
      answer: last.text,
      feedback: `${expected} but the last number is ${quoteShort(last.text)}.${hint}`,
    };
  },
});

function closeness({ tolerance, relativeTolerance }: Spec): string {
  const percent = Number((100 * relativeTolerance).toPrecision(12));
  const limits = [tolerance > 0 && `${tolerance}`, percent > 0 && `${percent}%`].filter(Boolean);
  return limits.length === 0 ? "equal" : `be within ${limits.join(" or ")} of`;
}

/** "5%" matches both 5 and 0.05, because a question may ask for either. The tolerance is in the gold's own unit. */
function matches(spec: Spec, actual: WrittenNumber, gold: WrittenNumber): boolean {
  const [actualDigits, goldDigits] = [longInteger(actual), longInteger(gold)];
  if (actualDigits && goldDigits && spec.tolerance + spec.relativeTolerance === 0) return actualDigits === goldDigits;
  const goldScale = gold.unscaledValue === 0 ? 1 : gold.value / gold.unscaledValue;
  const eitherHasNoScale = actual.value === actual.unscaledValue || gold.value === gold.unscaledValue;
  const rounding = 2 * Number.EPSILON * (Math.abs(gold.unscaledValue) + spec.tolerance);
  const allowed = Math.max(spec.tolerance, spec.relativeTolerance * Math.abs(gold.unscaledValue)) + rounding;
  const isNear = (value: number) => Math.abs(value - gold.unscaledValue) <= allowed;
  return isNear(actual.value / goldScale) || (eitherHasNoScale && isNear(actual.unscaledValue));
}

/** Returns the digits of an integer that is too long for a float to hold exactly. Otherwise returns undefined. */
function longInteger({ text }: WrittenNumber): string | undefined {
  return /^-?[1-9]\d{15,}$/.exec(text.replaceAll(",", ""))?.[0];
}
