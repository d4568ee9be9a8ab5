/** The two forms in which the reflection model can give a new prompt: whole, or as edits to the current one. */
import { z } from "zod";
import type { Rejection } from "../run/candidate.ts";
import { applyEdits, EDIT_ACTIONS, editLimitsFor, editsSchema, MAX_EDITS } from "./edits.ts";
import { passagesOf, wordCount } from "./passages.ts";

export interface ReplyForm {
  /** What the model writes. */
  subject: "prompt" | "edits";
  /** Opens the request. */
  opening: string;
  /** Formats the current prompt for the request. */
  show(prompt: string): string;
  /** Closes the request. */
  closing: string;
  /** The JSON Schema of the reply's fields. */
  fields: Record<string, unknown>;
  /** Reads the reply's JSON into the new prompt. */
  answer: z.ZodType<{ prompt: string } | Rejection>;
}

export const objectSchema = (properties: Record<string, unknown>) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

export const WHOLE_PROMPT: ReplyForm = {
  subject: "prompt",
  opening:
    'You will write a new version of a prompt, and reply with JSON only, with the whole new prompt in its "prompt" field.',
  show: (prompt) => prompt,
  closing: "Give the complete new prompt, written as direct instructions.",
  fields: { prompt: { type: "string" } },
  answer: z.object({ prompt: z.string() }),
};

/** Above this many words, a rewrite costs far more than its changes, and tends to lose parts of the prompt. */
const MAX_WORDS_TO_REWRITE = 400;

export const isLongPrompt = (prompt: string): boolean => wordCount(prompt) > MAX_WORDS_TO_REWRITE;

const withNumbers = (prompt: string): string =>
  passagesOf(prompt)
    .map(({ text, start }, index, all) => `${prompt.slice(all[index - 1]?.end ?? 0, start)}[${index + 1}] ${text}`)
    .join("");

export function editsTo(prompt: string): ReplyForm {
  const { written, removed } = editLimitsFor(prompt);
  const passage = { type: "integer", minimum: 0 };
  const action = { type: "string", enum: EDIT_ACTIONS };
  const edit = objectSchema({ action, first: passage, last: passage, text: { type: "string" } });
  return {
    subject: "edits",
    opening:
      'You will edit a long prompt, and reply with JSON only, with your edits in its "edits" field. The numbers in square brackets mark the passages, and are not part of the prompt. Passages that you do not name stay as they are.',
    show: withNumbers,
    closing: `Give ${MAX_EDITS} edits at most. Each names the passages from "first" to "last", which are equal for one passage. "replace" puts your text in their place, "delete" removes them, and "insert" puts your text after them, or at the very top if both numbers are 0. Write the text as direct instructions, with no passage number. All edits together may write ${written} characters, and replace or delete ${removed}. Fewer is better.`,
    fields: { edits: { type: "array", items: edit, minItems: 1, maxItems: MAX_EDITS } },
    answer: z.object({ edits: editsSchema }).transform(({ edits }) => applyEdits(prompt, edits)),
  };
}
