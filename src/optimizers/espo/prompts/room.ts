/** Fits example rows into the tokens that a request has for them. */
import { clamp } from "es-toolkit";
import { estimateTokens } from "../../../models/cost.ts";

const MAX_TOKENS_PER_EXAMPLE = 1000;
const MIN_TOKENS_PER_EXAMPLE = 80;

/** A long row is clipped, so that about ten fit. */
export const tokensPerExample = (roomTokens: number): number =>
  clamp(roomTokens / 10, MIN_TOKENS_PER_EXAMPLE, MAX_TOKENS_PER_EXAMPLE);

/** Formats items in order until `roomTokens` is used up. */
export function itemsThatFit<T>(items: readonly T[], show: (item: T) => string, roomTokens: number): Map<T, string> {
  const shown = new Map<T, string>();
  let tokensLeft = roomTokens;
  for (const item of items) {
    const text = show(item);
    tokensLeft -= estimateTokens(text);
    if (tokensLeft < 0) break;
    shown.set(item, text);
  }
  return shown;
}
