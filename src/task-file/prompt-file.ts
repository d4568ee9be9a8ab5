import { LIMITS } from "../task/limits.ts";
import { throwInputError } from "../task/problems.ts";
import type { TaskSettings } from "./settings.ts";
import type { TaskFolder } from "./task-folder.ts";
import { readText, type SourceFile } from "./text.ts";

export interface PromptFile extends SourceFile {
  /** Not trimmed, so that line numbers in messages match the file. */
  text: string;
}

export async function readPromptFile(folder: TaskFolder, settings: TaskSettings): Promise<PromptFile | undefined> {
  const written = settings.values.prompt;
  if (written === undefined) return undefined;
  const location = settings.locationOf("prompt");
  if (written.trim().includes("\n") || written.includes("{{")) {
    throwInputError(
      location,
      '"prompt" names a file, and this is the prompt itself.',
      "Move the text into prompt.md, and name that.",
    );
  }
  const source = await folder.findFile(written, location);
  const text = await readText(source, LIMITS.textBytes);
  if (text.trim() === "")
    throwInputError({ file: source.file, line: 1 }, "The prompt is empty.", "Write the prompt to start from.");
  return { ...source, text };
}
