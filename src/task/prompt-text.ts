import { withoutHeadings } from "./program.ts";

/** A prompt's length in characters, which is how the paper measures prompts. */
export const lengthOf = (prompt: string): number => [...withoutHeadings(prompt)].length;

const normalized = (prompt: string): string => prompt.normalize("NFC").replace(/\s+/g, " ").trim();

export const isDuplicate = (prompt: string, known: readonly string[]): boolean =>
  known.some((other) => normalized(other) === normalized(prompt));
