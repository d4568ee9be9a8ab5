/** Finds rows whose label may be wrong, because nearly all candidates agree on another answer. */
import { countBy, maxBy } from "es-toolkit";
import { normalizeText } from "../metrics/text.ts";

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
const MIN_AGREEING_SHARE = 0.85;
const MIN_FALLBACK_REPEATS = 3;

/**
 * Returns the failing answer that nearly every candidate gave to one row, if there is one. If the task has `labels`
 * (normalized), the answer must be one of them, because agreeing on "unsure" does not suggest a wrong label.
 */
export function agreementOn(votes: readonly Vote[], labels: ReadonlySet<string>): Agreement | undefined {
  const needed = Math.max(MIN_VOTERS, MIN_AGREEING_SHARE * votes.length);
  const failing = votes.filter((vote) => !vote.passed && vote.answer !== "");
  if (failing.length < needed) return undefined;
  const keyed = failing.map(({ answer }) => ({ answer, key: normalizeText(answer) }));
  const tallies = keyed.map((vote) => ({ ...vote, agreeing: keyed.filter(({ key }) => key === vote.key).length }));
  const top = maxBy(tallies, ({ agreeing }) => agreeing);
  if (!top || top.agreeing < needed || (labels.size > 0 && !labels.has(top.key))) return undefined;
  return { answer: top.answer, agreeing: top.agreeing, voters: votes.length };
}

/** Returns the answers that recur on several rows but are never a gold answer, such as "I don't know". */
export function fallbackAnswersAmong(
  answers: readonly string[],
  isGoldOfAnyRow: (answer: string) => boolean,
): Set<string> {
  const keyOf = (answer: string) => `=${normalizeText(answer)}`;
  const counts = countBy(answers, keyOf);
  const recurring = new Set(answers.filter((answer) => (counts[keyOf(answer)] ?? 0) >= MIN_FALLBACK_REPEATS));
  return new Set([...recurring].filter((answer) => !isGoldOfAnyRow(answer)));
}
