/**
 * The default search's rules for dropping, ranking and stopping. They read training scores only, so
 * `npm run bench:replay` can measure them on recorded scores.
 */
import { clamp, sortBy, sum, sumBy } from "es-toolkit";
import { scoreOfRows } from "../../../metrics/set-score.ts";
import { type ScoredCandidate, STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import { differencesOf } from "../../../statistics/paired-test.ts";
import { promptLength } from "../../../task/prompt-text.ts";
import type { Rung } from "../racing.ts";

const FIRST_RUNG_ROWS = 12;
const ROW_GROWTH = 2.5;
/** A new candidate is dropped once it trails the leader by this many standard errors. */
const HOPELESS = 0.5;
/** Another round follows one whose leader gained this many standard errors. */
const PROMISING = 1.3;
/** The score that a prompt must gain to earn twice the length. A longer prompt costs more, and overfits more. */
const GAIN_PER_DOUBLING = 0.02;
/** Added to each length, so that a short prompt may grow several times over at little cost. */
const FREE_LENGTH = 1000;
/** The usual standard deviation of the difference between two prompts' scores on one row. */
const ROW_DEVIATION = 0.45;
const MIN_CHALLENGERS = 2;
const VALIDATION_ROWS_PER_CHALLENGER = 20;

/** A candidate with its scores on the first training rows. Candidates that were dropped early have fewer scores. */
export type Runner = Pick<ScoredCandidate, "id" | "prompt" | "parents" | "scores">;

/** Compares two candidates on the rows that both were scored on. `error` is the standard error of `gain`. */
export function compareRunners(runner: Runner, other: Runner): { gain: number; error: number; differences: number[] } {
  const rows = Math.min(runner.scores.length, other.scores.length);
  const [ours, theirs] = [runner.scores.slice(0, rows), other.scores.slice(0, rows)];
  const differences = differencesOf(theirs, ours);
  const error = Math.sqrt(sumBy(differences, (difference) => difference ** 2)) / rows;
  return { gain: scoreOfRows(ours) - scoreOfRows(theirs), error, differences };
}

const lengthCost = ({ prompt }: Runner) => GAIN_PER_DOUBLING * Math.log2(FREE_LENGTH + promptLength(prompt));

/** The gain over `leader`, less the cost of any added length. It is rounded, so that a tie stays a tie. */
const meritOf = (runner: Runner, leader: Runner): number =>
  Math.round(1e9 * (compareRunners(runner, leader).gain - lengthCost(runner) + lengthCost(leader))) / 1e9;

/** A rung that would leave only a few rows over takes those too. */
const rungRows = (wanted: number, trainRows: number) => (1.5 * wanted >= trainRows ? trainRows : Math.round(wanted));

export const firstRungRows = (trainRows: number, racing: boolean): number =>
  racing ? rungRows(FIRST_RUNG_ROWS, trainRows) : trainRows;

/** The sizes of a round's rungs if no candidate is hopeless: each has the better half of the one before. */
export function fullRace(candidates: number, rows: number, trainRows: number): { candidates: number; rows: number }[] {
  const later =
    rows < trainRows ? fullRace(Math.ceil(candidates / 2), rungRows(rows * ROW_GROWTH, trainRows), trainRows) : [];
  return [{ candidates, rows }, ...later];
}

/** The next rung for a round's new candidates, which are all scored on the same rows. Undefined when the race is over. */
export function nextTrainingRung(runners: readonly Runner[], leader: Runner): Rung | undefined {
  const [, next] = fullRace(runners.length, runners[0]?.scores.length ?? leader.scores.length, leader.scores.length);
  const hopeful = sortBy(runners, [(runner) => -meritOf(runner, leader)])
    .slice(0, next?.candidates ?? 0)
    .filter((runner) => {
      const { gain, error } = compareRunners(runner, leader);
      return gain >= -HOPELESS * error;
    });
  return next && hopeful.length > 0 ? { candidates: hopeful.map(({ id }) => id), rows: next.rows } : undefined;
}

/**
 * Ranks the candidates, which must be oldest first and include the starting prompt. The leader is the best of those
 * that are scored on every row. The others follow by a cautious estimate, so that a lucky few rows count for less.
 */
export function rankRunners(start: Runner, runners: readonly Runner[]): [leader: Runner, ...others: Runner[]] {
  const complete = runners.filter(({ scores }) => scores.length === start.scores.length);
  const [leader = start] = sortBy(complete, [(runner) => -meritOf(runner, start)]);
  const others = runners.filter((runner) => runner !== leader);
  const cautious = (runner: Runner) =>
    runner.scores.length === 0
      ? Number.NEGATIVE_INFINITY
      : meritOf(runner, leader) - ROW_DEVIATION / Math.sqrt(runner.scores.length);
  return [leader, ...sortBy(others, [(runner) => -cautious(runner)])];
}

/** A small gain does not count, because a child is fitted to the very rows that show it. */
export function isPromising(leader: Runner, previousLeader: Runner): boolean {
  const { gain, error } = compareRunners(leader, previousLeader);
  return gain > 0 && gain >= PROMISING * error;
}

const MIN_ROWS_TO_LEARN_FROM = 2;

/** The candidate that gains most where the leader fails. A parent is no partner, as the leader already has its rules. */
export function partnerFor([leader, ...others]: readonly Runner[]): Runner | undefined {
  if (!leader) return undefined;
  const winsOf = (other: Runner) => compareRunners(other, leader).differences.filter((difference) => difference > 0);
  const unrelated = others.filter(
    (other) =>
      other.id !== STARTING_CANDIDATE_ID &&
      !leader.parents.includes(other.id) &&
      winsOf(other).length >= MIN_ROWS_TO_LEARN_FROM,
  );
  return sortBy(unrelated, [(other) => -sum(winsOf(other))])[0];
}

/** How many candidates meet the starting prompt on the validation rows. Each one makes the verdict a little stricter. */
export const challengerCount = (validationRows: number, population: number): number =>
  clamp(Math.floor(validationRows / VALIDATION_ROWS_PER_CHALLENGER), MIN_CHALLENGERS, population - 1);
