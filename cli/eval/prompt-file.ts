/** A file that `espo eval` is given to score. For a program, it has the form of a run's prompt.md. */
import { resolve } from "node:path";
import { LIMITS } from "../../src/task/limits.ts";
import { didYouMean, quote, refuse, type SourceLocation } from "../../src/task/problems.ts";
import { hasStepHeading, splitSteps, stepsOf, unfilledIn, withPrompt } from "../../src/task/program.ts";
import type { ProgramStep, Task } from "../../src/task/task.ts";
import { cleanCell } from "../../src/task-file/tables/table.ts";
import { readText } from "../../src/task-file/text.ts";

interface Part {
  step: ProgramStep;
  place: SourceLocation;
  lines: string[];
}

function partsOf(steps: readonly ProgramStep[], file: string, text: string): Part[] {
  const names = steps.map(({ name }) => name);
  const parts: Part[] = [];
  for (const [index, line] of text.split("\n").entries()) {
    const place = { file, line: index + 1 };
    if (!hasStepHeading(line.trimEnd())) {
      parts.at(-1)?.lines.push(line);
      if (parts.length > 0 || line.trim() === "") continue;
      const fix = `Put a line such as <!-- step: ${names[0]} --> above each step's prompt, as in a run's prompt.md.`;
      refuse(place, "The task has several steps, and this text is under no step's name.", fix);
    }
    const [name = ""] = splitSteps(line.trimEnd()).keys();
    const step = steps.find((step) => step.name === name);
    if (!step) {
      refuse(
        place,
        `The task has no step ${quote(name)}.`,
        `${didYouMean(name, names)}Name one of: ${names.join(", ")}.`,
      );
    }
    if (parts.some((part) => part.step === step)) refuse(place, `The step ${quote(name)} comes twice.`, "Keep one.");
    parts.push({ step, place, lines: [] });
  }
  return parts;
}

/** A step that the file leaves out keeps the task's own prompt. */
export async function readCandidateFile(task: Task, file: string): Promise<string> {
  const text = await readText({ path: resolve(file), file }, LIMITS.textBytes);
  if (text.trim() === "") refuse({ file }, "The prompt is empty.", "Write a prompt in it.");
  const parts = task.steps
    ? partsOf(task.steps, file, text)
    : stepsOf(task).map((step) => ({ step, place: { file }, lines: [text] }));

  let candidate = task.prompt;
  for (const { step, place, lines } of parts) {
    const prompt = cleanCell(lines.join("\n"));
    if (prompt === "")
      refuse(place, `The prompt of the step ${quote(step.name)} is empty.`, "Write one below this line.");
    const unfilled = unfilledIn(task, step, prompt).map((name) => `{{${name}}}`);
    if (unfilled.length > 0) {
      const fix = `Use only the variables of the ${task.steps ? "step" : "task"}'s own prompt and input.`;
      refuse(place, `Nothing fills ${unfilled.join(", ")}.`, fix);
    }
    candidate = withPrompt(task, candidate, step.name, prompt);
  }
  return candidate;
}
