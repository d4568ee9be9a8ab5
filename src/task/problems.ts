import { distance } from "fastest-levenshtein";
import { InputError, type Problem } from "../base/errors.ts";

export type SourceLocation = Pick<Problem, "file" | "line">;

const SHOWN = 5;

export function refuse(place: SourceLocation, cause: string, fix: string): never {
  throw new InputError([{ ...place, cause, fix }]);
}

/** Runs one part of loading and keeps its problems, so that the user sees those of every part at once. */
export async function attempt<T>(problems: Problem[], part: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await part();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    problems.push(...error.problems);
    return undefined;
  }
}

/** The first few problems of one kind in one file, then one that stands for the rest. */
export function summarize(problems: readonly Problem[]): Problem[] {
  const [next, ...others] = problems.slice(SHOWN);
  if (!next || others.length === 0) return [...problems];
  const lines = listOf([next, ...others].map(({ line }) => String(line)));
  const cause = `${countOf(others.length + 1, "more row has", "more rows have")} this kind of problem (lines ${lines}).`;
  return [...problems.slice(0, SHOWN), { ...next, cause }];
}

export function listOf(items: readonly string[], shown = SHOWN): string {
  const rest = items.length - shown;
  return items.slice(0, shown).join(", ") + (rest > 0 ? ` and ${figure(rest)} more` : "");
}

export const figure = (count: number): string => count.toLocaleString("en-US");

export const countOf = (count: number, one: string, many: string): string =>
  `${figure(count)} ${count === 1 ? one : many}`;

/** The user's text inside a message: short, on one line, and unable to steer a terminal. */
export function quote(text: string): string {
  return printable(JSON.stringify(text.length > 60 ? `${text.slice(0, 57)}...` : text));
}

export const printable = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "?");

/** The known name that `name` is most likely a slip for. */
export function closestTo(name: string, known: readonly string[]): string | undefined {
  const typed = name.toLowerCase();
  let best: string | undefined;
  let fewestEdits = Math.max(2, Math.floor(typed.length / 3)) + 1;
  for (const candidate of known) {
    const other = candidate.toLowerCase();
    const shorter = Math.min(typed.length, other.length);
    const nested = shorter >= 3 && (typed.startsWith(other) || other.startsWith(typed));
    const edits = Math.min(distance(typed, other), nested ? 2 : Number.POSITIVE_INFINITY);
    if (edits < fewestEdits && edits < shorter) [best, fewestEdits] = [candidate, edits];
  }
  return best;
}

/** Ends in a space, or is empty, so that the rest of a fix can follow. */
export function didYouMean(name: string, known: readonly string[]): string {
  const closest = closestTo(name, known);
  return closest === undefined ? "" : `Did you mean ${quote(closest)}? `;
}
