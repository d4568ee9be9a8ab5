/** GEPA §3.1: the accepted candidates, and which of them may be parents. Members are identified by their index. */
import { range, sortBy, sum } from "es-toolkit";
import { numericScoreOf, type ScoreValue, scoreOfRows } from "../../metrics/set-score.ts";

export interface Child {
  /** One prompt for each optimized step. */
  prompts: string[];
  parents: number[];
}

export interface PoolMember extends Child {
  /** One score for each validation row. */
  scores: number[];
  overall: number;
}

export interface Pool {
  members: readonly PoolMember[];
  /** Maps each possible parent's index to the number of rows on which it has the best score. */
  weights: ReadonlyMap<number, number>;
}

/** Rounds away floating-point error, so that equal sums tie whatever the order of addition. */
const rounded = (score: number): number => Math.round(score * 1e9) / 1e9;

export const sumScores = (scores: readonly number[]): number => rounded(sum(scores));

export const memberOf = (child: Child, rowScores: readonly ScoreValue[]): PoolMember => ({
  ...child,
  scores: rowScores.map(numericScoreOf),
  overall: rounded(scoreOfRows(rowScores)),
});

export function memberAt({ members }: Pick<Pool, "members">, index: number): PoolMember {
  const member = members[index];
  if (!member) throw new RangeError(`The pool has no member ${index}.`);
  return member;
}

/** For each validation row, the members that have the best score on it. If every member fails a row, all are listed. */
export function frontsOf(members: readonly PoolMember[]): number[][] {
  return range(members[0]?.scores.length ?? 0).map((row) => {
    const scores = members.map((member) => rounded(member.scores[row] ?? 0));
    const best = scores.reduce((a, b) => Math.max(a, b));
    return range(members.length).filter((index) => scores[index] === best);
  });
}

/**
 * Drops dominated members, weakest first, and weights the rest. A member is dominated if, on every row where it has the
 * best score, some remaining member has that score too. That can be a different member for each row.
 */
function weightsOf(members: readonly PoolMember[]): Map<number, number> {
  const rowsLedBy = new Map<number, { leaders: number }[]>();
  for (const front of frontsOf(members)) {
    const row = { leaders: front.length };
    for (const index of front) {
      const rows = rowsLedBy.get(index) ?? [];
      rows.push(row);
      rowsLedBy.set(index, rows);
    }
  }
  const weights = new Map<number, number>();
  for (const [index, rows] of sortBy([...rowsLedBy], [([index]) => memberAt({ members }, index).overall])) {
    if (rows.some((row) => row.leaders === 1)) weights.set(index, rows.length);
    else for (const row of rows) row.leaders--;
  }
  return weights;
}

export const poolOf = (members: readonly PoolMember[]): Pool => ({ members, weights: weightsOf(members) });

/**
 * The index of the best member. The earliest member wins a tie, so the starting prompt is never replaced by an equal.
 */
export const bestMemberIndex = ({ members }: Pool): number =>
  members.reduce((best, { overall }, index) => (overall > memberAt({ members }, best).overall ? index : best), 0);
