/** The result of a search by either optimizer, and the counting of its calls. */

import { promptTokens } from "../../src/models/cost.ts";
import type { Reply } from "../../src/models/model.ts";

export interface CallTally {
  calls: number;
  inputTokens: number;
  outputTokens: number;
  cutOff: number;
}

/** A stored reply counts as a call, because the optimizer would have made that call if it had run alone. */
export interface MeasuredSearch {
  prompt: string;
  student: CallTally;
  reflection: CallTally;
  /** Every prompt that was scored on validation rows, the starting prompt first. */
  candidates: { prompt: string; origin: string; validationScore: number | null }[];
}

export const emptyTally = (): CallTally => ({ calls: 0, inputTokens: 0, outputTokens: 0, cutOff: 0 });

/** Adds the reply to the tally, and returns the reply. */
export function tallyReply(tally: CallTally, reply: Reply): Reply {
  tally.calls++;
  tally.inputTokens += promptTokens(reply.tokens);
  tally.outputTokens += reply.tokens.output;
  if (reply.stop === "cut-off") tally.cutOff++;
  return reply;
}
