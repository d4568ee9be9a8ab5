import { seededRandom } from "../../base/random.ts";
import { type ScoreValue, scoreIn, scoreOfRows } from "../../metrics/set-score.ts";

export interface Contender {
  id: string;
  length: number;
  /** One for each validation row, in the same order for every contender. */
  scores: ScoreValue[];
}

/** Means this close differ by rounding alone, as 0.1 + 0.2 does from 0.3. */
const TIE = 1e-10;

/** The rows of one resample, by index: as many as there are rows, drawn with replacement. */
export function resampleRows(rows: number, seed: number, resample: number): number[] {
  const random = seededRandom("bootstrap", seed, resample);
  return Array.from({ length: rows }, () => Math.floor(random() * rows));
}

/** ESPO §3.4. The id of the contender with the best score on one resample, which all of them share. */
export function resampleWinner(contenders: readonly Contender[], seed: number, resample: number): string {
  const rows = contenders[0]?.scores.length ?? 0;
  for (const { id, scores } of contenders) {
    if (scores.length !== rows || !scores.map(scoreIn).every(Number.isFinite)) {
      throw new RangeError(`Every contender needs a score on each of the same rows, but ${id} differs.`);
    }
  }
  const drawn = resampleRows(rows, seed, resample);
  return best(contenders, ({ scores }) => (rows === 0 ? 0 : scoreOfRows(drawn.map((row) => scores[row] ?? 0)))).id;
}

/** Counts the resamples that each contender won, and picks the one with most. */
export function tallyWins(
  contenders: readonly Pick<Contender, "id" | "length">[],
  winners: readonly string[],
): { winner: string; wins: Record<string, number> } {
  const wins = new Map(contenders.map(({ id }) => [id, 0]));
  for (const id of winners) {
    const count = wins.get(id);
    if (count === undefined) throw new RangeError(`${id} won a resample but is not a contender.`);
    wins.set(id, count + 1);
  }
  return { winner: best(contenders, ({ id }) => wins.get(id) ?? 0).id, wins: Object.fromEntries(wins) };
}

/** Ties go to the shorter prompt, then to the earlier one. */
function best<T extends { length: number }>(contenders: readonly T[], merit: (contender: T) => number): T {
  const merits = contenders.map(merit);
  const top = Math.max(...merits);
  const [winner] = contenders.filter((_, at) => top - (merits[at] ?? 0) <= TIE).sort((a, b) => a.length - b.length);
  if (!winner) throw new RangeError("There is no contender to choose from.");
  return winner;
}
