/** COPRO's coordinate ascent: the steps take turns, and each keeps the best instruction that it has tried. */
import { sortBy, uniq, uniqBy } from "es-toolkit";
import { lengthOf } from "../../task/prompt-text.ts";

/** One instruction of one step, scored in the program as it stood then. */
export interface TriedInstruction {
  instruction: string;
  candidate: string;
  score: number;
}

/** Rounds count from 1, and `depth` and `at` from 0. */
export const turnOf = (round: number, steps: number) => ({
  depth: Math.floor((round - 1) / steps),
  at: (round - 1) % steps,
});

/** Each instruction once, with its highest score. By score, then the shorter, then the older. */
export function bestFirst(attempts: readonly TriedInstruction[]): TriedInstruction[] {
  const sorted = sortBy(attempts, [({ score }) => -Math.round(score * 1e9), (one) => lengthOf(one.instruction)]);
  return uniqBy(sorted, ({ instruction }) => instruction);
}

/** What the reflection model is shown: the best `breadth`, the worst of them first. */
export const shownAttempts = (attempts: readonly TriedInstruction[], breadth: number): TriedInstruction[] =>
  bestFirst(attempts).slice(0, breadth).reverse();

/** A step's older instructions are tried again, since the other steps may have changed. If not, that costs nothing. */
export const instructionsToTry = (
  starting: string,
  attempts: readonly TriedInstruction[],
  proposed: readonly string[],
) => uniq([starting, ...attempts.map(({ instruction }) => instruction), ...proposed]);
