import type { z } from "zod";
import { ContextOverflow, type ModelSpec, type Reply } from "../models/model.ts";
import type { UnusableReplyKind } from "../run/candidate.ts";

export interface Question {
  /** Identifies the question within its run. The request's `sample` is derived from it, the seed and `tryNumber`. */
  id: string;
  tryNumber: number;
  system: string;
  text: string;
  schema: Record<string, unknown>;
  /** True if the previous reply was cut off, so this try gets a higher token limit. */
  needsLongerReply: boolean;
}

export type ReflectionReply = Pick<Reply, "text" | "stop">;

/** Models read longer requests less carefully, and some charge more per token for them. */
const MAX_QUESTION_TOKENS = 80_000;

export const roomTokensOf = (spec: ModelSpec): number =>
  Math.min(spec.contextTokens - spec.maxTokens, MAX_QUESTION_TOKENS);

/** The reflection model, as the optimizer sees it. */
export interface Reflector {
  ask(question: Question): Promise<ReflectionReply>;
  /** How many tokens a question may take. */
  roomTokens: number;
}

export const UNUSABLE_REASONS: Record<UnusableReplyKind, string> = {
  "cut-off": "It was cut off at the token limit.",
  declined: "The model declined to answer.",
  malformed: "It was not JSON of the required form.",
};

/** Checks the stop reason before parsing, because a reply that was cut off can still be valid JSON. */
export function readReply<T>(
  reply: ReflectionReply,
  schema: z.ZodType<T>,
): { value: T } | { fault: UnusableReplyKind } {
  if (reply.stop !== "complete") return { fault: reply.stop === "refused" ? "declined" : "cut-off" };
  try {
    return { value: schema.parse(JSON.parse(reply.text)) };
  } catch {
    return { fault: "malformed" };
  }
}

const MAX_HALVINGS = 3;

/**
 * Token counts are only estimates. If the provider finds a request too long, this reruns `work` with half the tokens.
 */
export async function withinContext<T>(reflector: Reflector, work: (roomTokens: number) => Promise<T>): Promise<T> {
  for (let halvings = 0; ; halvings++) {
    try {
      return await work(reflector.roomTokens / 2 ** halvings);
    } catch (error) {
      if (!(error instanceof ContextOverflow) || halvings === MAX_HALVINGS) throw error;
    }
  }
}

/** With more rows than this in one request, a model starts to mix up their numbers. */
export const MAX_ROWS_PER_QUESTION = 120;
