import type { SplitStep } from "../../demos/program.ts";
import type { Demo } from "../../demos/text.ts";
import type { TaskDescription } from "../../reflection/prompts/evidence.ts";
import { proposalRequest } from "../../reflection/prompts/propose.ts";
import type { Task } from "../../task/task.ts";
import { showNotes, showProgramPrompts, showSolvedDemos } from "./grounding.ts";

/** DSPy's six kinds of tip. The first is "no tip". */
export const TIPS = [
  "",
  "Feel free to try something unexpected.",
  "Keep it short and plain.",
  "Make it detailed, so that it tells the student all that it could need.",
  "Set the task in a situation where much depends on a right answer.",
  "Give the student a role that suits the task.",
];

export interface MiproRequestParts {
  /** The task, with any demos removed from its prompt. */
  task: Task;
  step: SplitStep;
  summary: string;
  purpose: string;
  demos: readonly Demo[];
  tip: string;
}

export function miproRequest(
  { task, step, summary, purpose, demos, tip }: MiproRequestParts,
  taskDescription: TaskDescription,
  roomTokens: number,
) {
  return proposalRequest({
    taskDescription,
    prompt: step.instruction,
    evidence: [
      showNotes("about_the_data", summary, roomTokens / 10),
      task.steps && showProgramPrompts(task, roomTokens / 5),
      showNotes("about_the_step", purpose, roomTokens / 10),
      showSolvedDemos(demos, roomTokens / 4),
    ].filter((part) => typeof part === "string"),
    instruction: `Use what you now know of the task to write a better prompt than the current one. ${tip}`.trim(),
  });
}
