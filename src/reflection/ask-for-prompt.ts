/** Asks for a prompt until one passes the screen: twice at most. */
import { z } from "zod";
import type { Draft, RejectedProposal } from "../run/candidate.ts";
import { sections } from "./prompts/evidence.ts";
import { PROPOSAL_SCHEMA, proposalAgain } from "./prompts/propose.ts";
import { type Reflector, readReply, UNUSABLE, withinContext } from "./reflector.ts";
import { copyIn, type Screen, screenProposal } from "./screening.ts";

export interface PromptOrder {
  /** Unique within the run. */
  id: string;
  system: string;
  /** It must ask for JSON with a `prompt` field. */
  request(roomTokens: number): string;
  screen: Screen;
  /** For the record of refusals. */
  round: number;
  operator: string;
}

const answerSchema = z.object({ prompt: z.string() });

export function askForPrompt(reflector: Reflector, order: PromptOrder): Promise<Draft> {
  const { id, system, screen, round, operator } = order;
  const question = { id, system, schema: PROPOSAL_SCHEMA };

  return withinContext(reflector, async (roomTokens) => {
    const request = order.request(roomTokens);
    const refused: RejectedProposal[] = [];
    for (const attempt of [1, 2]) {
      const [last] = refused;
      const text = sections(request, last && proposalAgain(last.reason));
      const reply = await reflector.ask({ ...question, attempt, text, moreRoom: last?.kind === "cut-off" });
      const answer = readReply(reply, answerSchema);
      if ("fault" in answer) {
        refused.push({ round, operator, attempt, kind: answer.fault, reason: UNUSABLE[answer.fault] });
        continue;
      }
      const prompt = answer.value.prompt.replaceAll("\r\n", "\n").trim();
      const refusal = screenProposal(prompt, screen);
      if (!refusal) return { prompt, refused };
      // A copied passage is not kept: the record of refusals goes into reports that people pass around.
      refused.push({ round, operator, attempt, ...refusal, ...(copyIn(prompt, screen) ? {} : { prompt }) });
    }
    return { refused };
  });
}
