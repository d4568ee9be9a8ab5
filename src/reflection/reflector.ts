import type { z } from "zod";
import { ContextOverflow, type ModelSpec, type Reply } from "../models/model.ts";
import type { Unusable } from "../run/candidate.ts";

export interface Question {
  /** Names the question within its run. With the seed and the attempt, it gives the sample number. */
  id: string;
  attempt: number;
  system: string;
  text: string;
  schema: Record<string, unknown>;
  /** The last reply was cut off. */
  moreRoom: boolean;
}

export type ReflectionReply = Pick<Reply, "text" | "stop">;

/** Longer requests are read less carefully, and some models charge more for them. */
const MAX_QUESTION_TOKENS = 80_000;

export const roomTokensOf = (spec: ModelSpec): number =>
  Math.min(spec.contextTokens - spec.maxTokens, MAX_QUESTION_TOKENS);

/** The reflection model, as the optimizer sees it. */
export interface Reflector {
  ask(question: Question): Promise<ReflectionReply>;
  /** How many tokens a question may take. */
  roomTokens: number;
}

export const UNUSABLE: Record<Unusable, string> = {
  "cut-off": "It was cut off at the token limit.",
  declined: "The model declined to answer.",
  malformed: "It was not JSON of the required form.",
};

/** The stop reason comes first: a reply can be cut off and still parse. */
export function readReply<T>(reply: ReflectionReply, schema: z.ZodType<T>): { value: T } | { fault: Unusable } {
  if (reply.stop !== "complete") return { fault: reply.stop === "refused" ? "declined" : "cut-off" };
  try {
    return { value: schema.parse(JSON.parse(reply.text)) };
  } catch {
    return { fault: "malformed" };
  }
}

const MAX_HALVINGS = 3;

/** Our token counts are estimates. When the provider says that a request is too long, it is built again with less. */
export async function withinContext<T>(reflector: Reflector, work: (roomTokens: number) => Promise<T>): Promise<T> {
  for (let halvings = 0; ; halvings++) {
    try {
      return await work(reflector.roomTokens / 2 ** halvings);
    } catch (error) {
      if (!(error instanceof ContextOverflow) || halvings === MAX_HALVINGS) throw error;
    }
  }
}

/** Past this, a model starts to lose count of the numbers. */
export const MAX_ROWS_PER_QUESTION = 120;
