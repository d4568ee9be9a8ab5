/** The first sentence of the feedback for a wrong answer. */
import { quote } from "./text.ts";

export const wrongAnswer = (gold: string, answer: string): string =>
  `Expected ${quote(gold)} but got ${quote(answer)}.`;

export const wrongChoice = (gold: string, answer: string): string =>
  `Expected ${quote(gold)} but the answer picks ${quote(answer)}.`;

/** Removes the "Expected ... but" sentence from feedback, for a reader who sees the gold answer and the reply. */
export function hintIn(feedback: string, gold: string, reply: string): string {
  const opening = [wrongAnswer(gold, reply), wrongChoice(gold, reply)].find((text) => feedback.startsWith(text));
  return feedback.slice(opening?.length).trim();
}
