/** What a search would have cost on Claude, with no caching. */
import { CLAUDE_PRICES } from "../../src/models/prices.ts";
import type { CallTally, MeasuredSearch } from "./search.ts";

export const PRICED_AS = { student: "claude-haiku-5-5", reflection: "claude-sonnet-5-6" };

/** `costOf` does not fit: it would take a tally for one long prompt, which has a higher price. */
function tallyCost(model: string, { inputTokens, outputTokens }: CallTally): number {
  const price = CLAUDE_PRICES.get(model);
  if (!price) throw new Error(`No price is known for ${model}.`);
  return (inputTokens * price.input + outputTokens * price.output) / 1e6;
}

export const searchCostUsd = ({ student, reflection }: MeasuredSearch): number =>
  tallyCost(PRICED_AS.student, student) + tallyCost(PRICED_AS.reflection, reflection);
