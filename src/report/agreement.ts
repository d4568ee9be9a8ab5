import { countBy, maxBy } from "es-toolkit";
import { plain } from "../metrics/text.ts";

export interface Vote {
  answer: string;
  passed: boolean;
}

export interface Agreement {
  answer: string;
  agreeing: number;
  voters: number;
}

const MIN_VOTERS = 3;
const NEARLY_ALL = 0.85;
const MIN_FOR_A_HABIT = 3;

/**
 * The failing answer that nearly every candidate gave to one row, if there is one. Where the task has `labels` (in
 * their plain form), it must be one: prompts that all say "unsure" cast no doubt on the row.
 */
export function agreementOn(votes: readonly Vote[], labels: ReadonlySet<string>): Agreement | undefined {
  const needed = Math.max(MIN_VOTERS, NEARLY_ALL * votes.length);
  const failing = votes.filter((vote) => !vote.passed && vote.answer !== "");
  if (failing.length < needed) return undefined;
  const keyed = failing.map(({ answer }) => ({ answer, key: plain(answer) }));
  const tallies = keyed.map((one) => ({ ...one, agreeing: keyed.filter(({ key }) => key === one.key).length }));
  const top = maxBy(tallies, ({ agreeing }) => agreeing);
  if (!top || top.agreeing < needed || (labels.size > 0 && !labels.has(top.key))) return undefined;
  return { answer: top.answer, agreeing: top.agreeing, voters: votes.length };
}

/** Among the answers agreed on, row by row, those that are the student's habit, such as "I don't know". */
export function habitsAmong(answers: readonly string[], isSomeGold: (answer: string) => boolean): Set<string> {
  const keyOf = (answer: string) => `=${plain(answer)}`;
  const counts = countBy(answers, keyOf);
  const recurring = new Set(answers.filter((answer) => (counts[keyOf(answer)] ?? 0) >= MIN_FOR_A_HABIT));
  return new Set([...recurring].filter((answer) => !isSomeGold(answer)));
}
