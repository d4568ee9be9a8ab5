import { memoize } from "es-toolkit";
import { RE2JS } from "re2js";

/** RE2 never backtracks, so a pattern such as `(a+)+$` cannot hang a run as it would with `RegExp`. */
export const compile = memoize((pattern: string) => RE2JS.compile(RE2JS.translateRegExp(pattern), RE2JS.MULTILINE));

/** One match can cost a pass over the text. So a longer text with thousands of matches is read on from this far before its end. */
const TAIL = 10_000;

/** Why a pattern cannot be used, with the fix. */
export function patternProblem(pattern: string): string | undefined {
  try {
    compile(pattern);
    return undefined;
  } catch (error) {
    return /\(\?<?[=!]|\\[1-9k]/.test(pattern)
      ? "A pattern cannot look ahead, look behind or refer back. Match the text around the answer, and put the answer in (parentheses)."
      : `The pattern is not a regular expression (${error instanceof Error ? error.message : error}). Put \\ before a symbol that stands for itself.`;
  }
}

/** The first filled group of the last match that has one, or the last match itself when the pattern has no groups. */
export function lastMatch(pattern: string, text: string): string | undefined {
  const mostMatches = TAIL ** 2 / text.length + 1;
  let count = 0;
  let last: string | undefined;
  for (const match of compile(pattern).matchAll(text.replaceAll("\r\n", "\n"))) {
    last = (match.length > 1 ? match.slice(1) : match).find((part) => part?.trim()) ?? last;
    if (++count > mostMatches) return lastMatch(pattern, text.slice(-TAIL)) ?? last;
  }
  return last;
}
