import { withoutHeadings } from "./program.ts";

/** In characters, as the paper measures prompts. */
export const lengthOf = (prompt: string): number => [...withoutHeadings(prompt)].length;

const squeezed = (prompt: string): string => prompt.normalize("NFC").replace(/\s+/g, " ").trim();

export const isDuplicate = (prompt: string, known: readonly string[]): boolean =>
  known.some((other) => squeezed(other) === squeezed(prompt));
