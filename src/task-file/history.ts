/** Parses a cell of the `history` column, which holds the earlier messages of a conversation. */
import { z } from "zod";
import type { Message } from "../models/model.ts";

const textBlocks = z
  .array(z.object({ type: z.literal("text"), text: z.string() }))
  .transform((blocks) => blocks.map(({ text }) => text).join("\n"));

const messages = z.array(
  z.object({
    role: z
      .string()
      .trim()
      .toLowerCase()
      .pipe(z.enum(["user", "assistant"])),
    content: z.union([z.string(), textBlocks]).pipe(z.string().regex(/\S/)),
  }),
);

const FIX = 'Write a JSON list such as [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}].';

/** Returns the messages, or a problem. Set `mustEndWithUser` when no user message will follow the history. */
export function parseHistory(cell: string, mustEndWithUser: boolean): Message[] | { cause: string; fix: string } {
  const parsed = messages.safeParse(cell === "" ? [] : tryParseJson(cell));
  if (!parsed.success) {
    const [index, field] = parsed.error.issues[0]?.path ?? [];
    if (typeof index !== "number") return { cause: "The history is not a JSON list.", fix: FIX };
    const missingPart = field === "role" ? 'a role of "user" or "assistant"' : "text as its content";
    return { cause: `Message ${index + 1} of the history does not have ${missingPart}.`, fix: FIX };
  }
  if (mustEndWithUser && parsed.data.at(-1)?.role === "assistant") {
    const cause = "The history ends with the assistant, and no user message follows it.";
    return { cause, fix: 'End it with the user\'s message, or set "input".' };
  }
  return parsed.data;
}

function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
