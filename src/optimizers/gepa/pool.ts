/** GEPA §3.1: the candidates that were accepted, and which of them may be parents. Members are known by their place. */
import { range, sortBy, sum } from "es-toolkit";
import { type ScoreValue, scoreIn, scoreOfRows } from "../../metrics/set-score.ts";

export interface Child {
  /** One for each optimized step. */
  prompts: string[];
  parents: number[];
}

export interface Member extends Child {
  /** On each validation row. */
  scores: number[];
  overall: number;
}

export interface Pool {
  members: readonly Member[];
  /** The possible parents, each with the number of rows that it leads. */
  weights: ReadonlyMap<number, number>;
}

/** So that equal scores tie whatever the order of their sum. */
const rounded = (score: number): number => Math.round(score * 1e9) / 1e9;

export const totalOf = (scores: readonly number[]): number => rounded(sum(scores));

export const memberOf = (child: Child, marks: readonly ScoreValue[]): Member => ({
  ...child,
  scores: marks.map(scoreIn),
  overall: rounded(scoreOfRows(marks)),
});

export function memberAt({ members }: Pick<Pool, "members">, place: number): Member {
  const member = members[place];
  if (!member) throw new RangeError(`The pool has no member ${place}.`);
  return member;
}

/** For each validation row, the members with its best score. A row that all fail has them all. */
export function frontsOf(members: readonly Member[]): number[][] {
  return range(members[0]?.scores.length ?? 0).map((row) => {
    const scores = members.map((member) => rounded(member.scores[row] ?? 0));
    const best = scores.reduce((a, b) => Math.max(a, b));
    return range(members.length).filter((place) => scores[place] === best);
  });
}

/** From the weakest up, a member is dropped when others that remain lead every row that it leads. No single one need beat it. */
function weightsOf(members: readonly Member[]): Map<number, number> {
  const led = new Map<number, { leaders: number }[]>();
  for (const front of frontsOf(members)) {
    const row = { leaders: front.length };
    for (const place of front) {
      const rows = led.get(place) ?? [];
      rows.push(row);
      led.set(place, rows);
    }
  }
  const weights = new Map<number, number>();
  for (const [place, rows] of sortBy([...led], [([place]) => memberAt({ members }, place).overall])) {
    if (rows.some((row) => row.leaders === 1)) weights.set(place, rows.length);
    else for (const row of rows) row.leaders--;
  }
  return weights;
}

export const poolOf = (members: readonly Member[]): Pool => ({ members, weights: weightsOf(members) });

/** The earliest wins a tie, so the starting prompt does. */
export const bestOf = ({ members }: Pool): number =>
  members.reduce((best, { overall }, place) => (overall > memberAt({ members }, best).overall ? place : best), 0);
