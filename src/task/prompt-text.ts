import { withoutHeadings } from "./program.ts";

/** A prompt's length in characters, which is how the ESPO paper measures prompts. */
export const promptLength = (prompt: string): number => [...withoutHeadings(prompt)].length;

const normalized = (prompt: string): string => prompt.normalize("NFC").replace(/\s+/g, " ").trim();

export const isDuplicatePrompt = (prompt: string, known: readonly string[]): boolean =>
  known.some((other) => normalized(other) === normalized(prompt));
