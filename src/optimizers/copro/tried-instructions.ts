/** COPRO's coordinate ascent: it optimizes one step at a time, and each step keeps its best instruction so far. */
import { sortBy, uniq, uniqBy } from "es-toolkit";
import { promptLength } from "../../task/prompt-text.ts";

/** An instruction for one step, with the score of the whole program (`candidate`) that it was tried in. */
export interface TriedInstruction {
  instruction: string;
  candidate: string;
  score: number;
}

/** The depth and the step that a round works on. Rounds count from 1, and `depth` and `stepIndex` from 0. */
export const depthAndStepOf = (round: number, stepCount: number) => ({
  depth: Math.floor((round - 1) / stepCount),
  stepIndex: (round - 1) % stepCount,
});

/** Lists each instruction once, by its highest score. Ties go to the shorter instruction, then to the older one. */
export function bestFirst(tried: readonly TriedInstruction[]): TriedInstruction[] {
  const sorted = sortBy(tried, [({ score }) => -Math.round(score * 1e9), (entry) => promptLength(entry.instruction)]);
  return uniqBy(sorted, ({ instruction }) => instruction);
}

/** The instructions that the reflection model is shown: the best `breadth` of them, worst first. */
export const instructionsToShow = (tried: readonly TriedInstruction[], breadth: number): TriedInstruction[] =>
  bestFirst(tried).slice(0, breadth).reverse();

/**
 * The instructions to score in a round. Older ones are included, because the other steps may have changed since. A
 * program that has not changed keeps its scores.
 */
export const instructionsToTry = (starting: string, tried: readonly TriedInstruction[], proposed: readonly string[]) =>
  uniq([starting, ...tried.map(({ instruction }) => instruction), ...proposed]);
