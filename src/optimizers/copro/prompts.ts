/** COPRO's requests to the reflection model. They show no rows. */
import { takeRightWhile } from "es-toolkit";
import { estimateTokens } from "../../models/cost.ts";
import { showPrompt, type TaskDescription } from "../../reflection/prompts/evidence.ts";
import { proposalRequest } from "../../reflection/prompts/propose.ts";
import type { TriedInstruction } from "./tried-instructions.ts";

/**
 * Each request gets one of these angles, to vary the proposals. DSPy uses a high temperature for that, but current
 * Claude models have no temperature setting.
 */
export const ANGLES = [
  "Say it in as few words as will do.",
  "Be thorough, and leave nothing to be guessed.",
  "Lay it out as numbered steps.",
  "Open by telling the student what kind of expert it is.",
  "Put the form of the reply first, and make it unmistakable.",
  "Define the terms that the task turns on.",
  "Say what to do when the input is unclear or borderline.",
  "Warn against the mistakes that are likeliest in such a task.",
  "Explain what the replies are for, so that the student can use its judgement.",
  "Have the student check its answer before it gives it.",
  "Name the parts of the input that matter most, and those to ignore.",
  "Start afresh, and share as little wording with the current prompt as you can.",
];

/** The angle for one proposal. After every angle has been used once, later proposals get a pair of angles. */
export function angleAt(angles: readonly string[], proposalIndex: number): string {
  const cycle = Math.floor(proposalIndex / angles.length);
  return (cycle === 0 ? [proposalIndex] : [proposalIndex, proposalIndex + cycle])
    .map((index) => angles[index % angles.length])
    .join(" ");
}

function showTried(tried: readonly TriedInstruction[], roomTokens: number): string | undefined {
  const all = tried.map(({ instruction, score }) =>
    showPrompt("attempt", `Score: ${(100 * score).toFixed(1)}\n${instruction}`),
  );
  let tokensLeft = roomTokens;
  const shown = takeRightWhile(all, (text) => {
    tokensLeft -= estimateTokens(text);
    return tokensLeft >= 0;
  });
  if (shown.length === 0) return undefined;
  return `These prompts have been tried, and scored out of 100. The best comes last.\n${shown.join("\n")}`;
}

/** `tried` must be sorted worst first. If the request would be too long, the worst instructions are left out. */
export function coproRequest(
  parts: { taskDescription: TaskDescription; prompt: string; tried: readonly TriedInstruction[]; angle: string },
  roomTokens: number,
): string {
  const { prompt, tried, angle } = parts;
  const goal = tried.length > 0 ? "scores higher than any so far" : "does the task better than the current one";
  const request = (evidence?: string) =>
    proposalRequest({
      taskDescription: { ...parts.taskDescription, labels: [] },
      prompt,
      evidence: [evidence],
      instruction: `Write a prompt that ${goal}. Others are being written too, so take this angle: ${angle}`,
    });
  return request(showTried(tried, 0.8 * roomTokens - estimateTokens(request())));
}
