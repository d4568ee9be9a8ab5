/** The first sentence of the feedback for a wrong answer. */
import { quoteShort } from "./text.ts";

export const wrongAnswer = (gold: string, answer: string): string =>
  `Expected ${quoteShort(gold)} but got ${quoteShort(answer)}.`;

export const wrongChoice = (gold: string, answer: string): string =>
  `Expected ${quoteShort(gold)} but the answer picks ${quoteShort(answer)}.`;

/** Removes the "Expected ... but" sentence from feedback, for a reader who sees the gold answer and the reply. */
export function withoutMismatchSentence(feedback: string, gold: string, reply: string): string {
  const opening = [wrongAnswer(gold, reply), wrongChoice(gold, reply)].find((text) => feedback.startsWith(text));
  return feedback.slice(opening?.length).trim();
}
