/** Runs the regular expressions that users write. */
import { memoize } from "es-toolkit";
import { RE2JS } from "re2js";

/** RE2 never backtracks, so a pattern such as `(a+)+$` cannot hang a run as it would with `RegExp`. */
export const compilePattern = memoize((pattern: string) =>
  RE2JS.compile(RE2JS.translateRegExp(pattern), RE2JS.MULTILINE),
);

/**
 * Finding one match can cost a pass over the whole text. So when a long text has too many matches, `lastMatch` skips
 * ahead to this many characters before the end.
 */
const TAIL_CHARACTERS = 10_000;

/** Returns why a pattern cannot be used and how to fix it, or undefined for a valid pattern. */
export function patternProblem(pattern: string): string | undefined {
  try {
    compilePattern(pattern);
    return undefined;
  } catch (error) {
    return /\(\?<?[=!]|\\[1-9k]/.test(pattern)
      ? "A pattern cannot look ahead, look behind or refer back. Match the text around the answer, and put the answer in (parentheses)."
      : `The pattern is not a regular expression (${error instanceof Error ? error.message : error}). Put \\ before a symbol that stands for itself.`;
  }
}

/** Returns the first non-blank group of the last match that has one. With no groups, returns the last match itself. */
export function lastMatch(pattern: string, text: string): string | undefined {
  const maxMatches = TAIL_CHARACTERS ** 2 / text.length + 1;
  let count = 0;
  let last: string | undefined;
  for (const match of compilePattern(pattern).matchAll(text.replaceAll("\r\n", "\n"))) {
    last = (match.length > 1 ? match.slice(1) : match).find((part) => part?.trim()) ?? last;
    if (++count > maxMatches) return lastMatch(pattern, text.slice(-TAIL_CHARACTERS)) ?? last;
  }
  return last;
}
