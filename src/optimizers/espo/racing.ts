/**
 * On 30 rows no rule picks the best candidate well: only more rows help. Racing spends them where they count, by scoring
 * ever fewer leaders on ever more rows (successive halving).
 */
import type { EspoSettings } from "./settings.ts";

const MIN_ROWS_TO_RACE = 61;
const FIRST_SLICE = 50;
const ROW_GROWTH = 3;
const MIN_FINALISTS = 2;

/** Some candidates on the first validation rows. */
export interface Rung {
  candidates: string[];
  rows: number;
}

/** The validation rows that the iterate rounds use. */
export function searchRows({ name, racing = true }: EspoSettings, validationRows: number): number {
  return name === "espo" && racing && validationRows >= MIN_ROWS_TO_RACE ? FIRST_SLICE : validationRows;
}

/** `ranked` is the last rung with its best first. Nothing follows when the rows are used up, or one candidate is left. */
export function nextRung(ranked: Rung, validationRows: number): Rung | undefined {
  if (ranked.rows >= validationRows || ranked.candidates.length < MIN_FINALISTS) return undefined;
  return {
    candidates: ranked.candidates.slice(0, Math.max(MIN_FINALISTS, Math.floor(ranked.candidates.length / 2))),
    rows: Math.min(validationRows, ranked.rows * ROW_GROWTH),
  };
}

/** How many pairs of candidate and row the rungs after the first slice score. */
export function racingPairs(candidates: number, firstRows: number, validationRows: number): number {
  let pairs = 0;
  let last: Rung = { candidates: new Array<string>(candidates).fill(""), rows: firstRows };
  for (let rung = nextRung(last, validationRows); rung; last = rung, rung = nextRung(last, validationRows)) {
    pairs += rung.candidates.length * (rung.rows - last.rows);
  }
  return pairs;
}
