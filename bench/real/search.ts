/** What both sides' searches have in common. */

import { promptTokens } from "../../src/models/cost.ts";
import type { Reply } from "../../src/models/model.ts";

export interface Tally {
  calls: number;
  inputTokens: number;
  outputTokens: number;
  cutOff: number;
}

/** A kept reply counts like a new one, since the side would have paid for it on its own. */
export interface Search {
  prompt: string;
  student: Tally;
  reflection: Tally;
  /** Every prompt that was scored on validation rows, the starting prompt first. */
  candidates: { prompt: string; origin: string; validationScore: number | null }[];
}

export const emptyTally = (): Tally => ({ calls: 0, inputTokens: 0, outputTokens: 0, cutOff: 0 });

export function counted(tally: Tally, reply: Reply): Reply {
  tally.calls++;
  tally.inputTokens += promptTokens(reply.tokens);
  tally.outputTokens += reply.tokens.output;
  if (reply.stop === "cut-off") tally.cutOff++;
  return reply;
}
