import { escapeRegExp, uniq } from "es-toolkit";
import type { Problem } from "../base/errors.ts";
import { LIMITS } from "../task/limits.ts";
import { quoteInput, throwInputError } from "../task/problems.ts";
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

/** Returns each `keep` passage as it appears in the prompts, where its line breaks may differ from the YAML's. */
export function keptPassages(
  prompts: readonly PromptFile[],
  { values, locationOf }: TaskSettings,
  problems: Problem[],
): string[] {
  return [values.keep ?? []].flat().flatMap((written, index) => {
    const passage = written.trim();
    const words = passage.split(/\s+/).map((word) => {
      const forms = new Set([word, word.normalize("NFC"), word.normalize("NFD")]);
      return `(?:${[...forms].map(escapeRegExp).join("|")})`;
    });
    const found = prompts.flatMap(({ text }) =>
      text.includes(passage) ? passage : (new RegExp(words.join("\\s+")).exec(text)?.[0] ?? []),
    );
    if (found.length > 0) return uniq(found);
    const cause = `The passage ${quoteInput(passage)} is not in ${prompts.map(({ file }) => file).join(" or ")}.`;
    problems.push({ ...locationOf("keep", index), cause, fix: "Copy it from the prompt word for word." });
    return [];
  });
}
