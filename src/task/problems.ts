/** Helpers that collect problems in the user's input and word the messages about them. */

import { distance } from "fastest-levenshtein";
import { InputError, type Problem, type SourceLocation } from "../base/errors.ts";
import { count, wholeNumber } from "../base/format.ts";

const MAX_SHOWN = 5;

export function throwInputError(location: SourceLocation, cause: string, fix: string): never {
  throw new InputError([{ ...location, cause, fix }]);
}

/**
 * Runs `load`. If it throws an `InputError`, adds its problems to `problems` and returns undefined. The user then sees
 * all problems at once.
 */
export async function collectProblems<T>(problems: Problem[], load: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await load();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    problems.push(...error.problems);
    return undefined;
  }
}

/** Shortens a list of similar problems in one file: keeps the first few, and adds one that counts the rest. */
export function summarizeProblems(problems: readonly Problem[]): Problem[] {
  const [next, ...others] = problems.slice(MAX_SHOWN);
  if (!next || others.length === 0) return [...problems];
  const lines = listOf([next, ...others].map(({ line }) => String(line)));
  const cause = `${count(others.length + 1, "more row has", "more rows have")} this kind of problem (lines ${lines}).`;
  return [...problems.slice(0, MAX_SHOWN), { ...next, cause }];
}

export function listOf(items: readonly string[], maxShown = MAX_SHOWN): string {
  const rest = items.length - maxShown;
  return items.slice(0, maxShown).join(", ") + (rest > 0 ? ` and ${wholeNumber(rest)} more` : "");
}

/** Quotes the user's text for a message: shortened, on one line, and without terminal control characters. */
export function quoteInput(text: string): string {
  return maskControlCharacters(JSON.stringify(text.length > 60 ? `${text.slice(0, 57)}...` : text));
}

export const maskControlCharacters = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "?");

/** Returns the known name that `name` is most likely a typo of, or undefined if none is close. */
export function closestTo(name: string, known: readonly string[]): string | undefined {
  const typed = name.toLowerCase();
  let best: string | undefined;
  let minEdits = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const other = candidate.toLowerCase();
    const shorterLength = Math.min(typed.length, other.length);
    const isPrefix = shorterLength >= 3 && (typed.startsWith(other) || other.startsWith(typed));
    const edits = Math.min(distance(typed, other), isPrefix ? 2 : Number.POSITIVE_INFINITY);
    if (edits < minEdits && edits < shorterLength) [best, minEdits] = [candidate, edits];
  }
  return best;
}

/** Returns a suggestion that ends in a space, or an empty string, so that the caller can append more text. */
export function didYouMean(name: string, known: readonly string[]): string {
  const closest = closestTo(name, known);
  return closest === undefined ? "" : `Did you mean ${quoteInput(closest)}? `;
}
