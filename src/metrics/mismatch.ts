/** The sentences with which feedback opens when an answer is wrong. */
import { quote } from "./text.ts";

export const wrongAnswer = (gold: string, answer: string): string =>
  `Expected ${quote(gold)} but got ${quote(answer)}.`;

export const wrongChoice = (gold: string, answer: string): string =>
  `Expected ${quote(gold)} but the answer picks ${quote(answer)}.`;

/** The feedback without such an opening, for a reader who already sees the gold answer and the reply. */
export function hintIn(feedback: string, gold: string, reply: string): string {
  const opening = [wrongAnswer(gold, reply), wrongChoice(gold, reply)].find((text) => feedback.startsWith(text));
  return feedback.slice(opening?.length).trim();
}
