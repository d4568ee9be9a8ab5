/** The result of a search by either optimizer, and the counting of its calls. */
import { z } from "zod";
import { requestText } from "../../cli/manual/requests.ts";
import { promptTokens } from "../../src/models/cost.ts";
import type { ModelRequest, Reply } from "../../src/models/model.ts";

export const CHARACTERS_PER_TOKEN = 4;

const callTally = z.object({ calls: z.int(), inputTokens: z.int(), outputTokens: z.int(), cutOff: z.int() });

/** A stored reply counts as a call, because the optimizer would have made that call if it had run alone. */
export const measuredSearch = z.object({
  prompt: z.string(),
  student: callTally,
  reflection: callTally,
  /** The search's candidates, the starting prompt first. */
  candidates: z.array(z.object({ prompt: z.string(), origin: z.string(), validationScore: z.number().nullable() })),
});

export type CallTally = z.infer<typeof callTally>;
export type MeasuredSearch = z.infer<typeof measuredSearch>;

export const emptyTally = (): CallTally => ({ calls: 0, inputTokens: 0, outputTokens: 0, cutOff: 0 });

function addCall(tally: CallTally, reply: Reply, inputTokens: number, outputTokens: number): Reply {
  tally.calls++;
  tally.inputTokens += inputTokens;
  tally.outputTokens += outputTokens;
  if (reply.stop === "cut-off") tally.cutOff++;
  return reply;
}

/** Adds the call with the server's own token counts, and returns the reply. */
export const tallyStudent = (tally: CallTally, reply: Reply): Reply =>
  addCall(tally, reply, promptTokens(reply.tokens), reply.tokens.output);

const tokensIn = (text: string) => Math.ceil(text.length / CHARACTERS_PER_TOKEN);

/**
 * Adds the call with tokens counted from its text, and returns the reply. The counts of `manual/` would not be fair:
 * they overestimate JSON and tags, which espo writes, more than prose, which gepa writes.
 */
export const tallyReflection = (tally: CallTally, request: ModelRequest, reply: Reply): Reply =>
  addCall(tally, reply, tokensIn(requestText(request)), tokensIn(reply.text));
