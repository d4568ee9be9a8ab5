/** What COPRO asks. It shows no row. */
import { takeRightWhile } from "es-toolkit";
import { estimateTokens } from "../../models/cost.ts";
import { showPrompt, type TaskDescription } from "../../reflection/prompts/evidence.ts";
import { proposalRequest } from "../../reflection/prompts/propose.ts";
import type { TriedInstruction } from "./tried-instructions.ts";

/** DSPy gets variety from a high temperature, which current Claude models lack. Here each request takes its own angle. */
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

/** Once the angles are used up, they come in pairs. */
export function angleAt(angles: readonly string[], slot: number): string {
  const lap = Math.floor(slot / angles.length);
  return (lap === 0 ? [slot] : [slot, slot + lap]).map((at) => angles[at % angles.length]).join(" ");
}

function showAttempts(attempts: readonly TriedInstruction[], roomTokens: number): string | undefined {
  const all = attempts.map(({ instruction, score }) =>
    showPrompt("attempt", `Score: ${(100 * score).toFixed(1)}\n${instruction}`),
  );
  let left = roomTokens;
  const shown = takeRightWhile(all, (text) => {
    left -= estimateTokens(text);
    return left >= 0;
  });
  if (shown.length === 0) return undefined;
  return `These prompts have been tried, and scored out of 100. The best comes last.\n${shown.join("\n")}`;
}

/** `attempts` come worst first, and the worst are left out where there is no room. */
export function coproRequest(
  parts: { brief: TaskDescription; prompt: string; attempts: readonly TriedInstruction[]; angle: string },
  roomTokens: number,
): string {
  const { prompt, attempts, angle } = parts;
  const aim = attempts.length > 0 ? "scores higher than any so far" : "does the task better than the current one";
  const request = (evidence?: string) =>
    proposalRequest({
      brief: { ...parts.brief, labels: [] },
      prompt,
      evidence: [evidence],
      instruction: `Write a prompt that ${aim}. Others are being written too, so take this angle: ${angle}`,
    });
  return request(showAttempts(attempts, 0.8 * roomTokens - estimateTokens(request())));
}
