/**
 * On 30 rows no rule picks the best candidate well: only more rows help. Racing spends them where they count, by scoring
 * ever fewer leaders on ever more rows (successive halving).
 */
import type { EspoSettings } from "./settings.ts";

const FEWEST_ROWS_TO_RACE = 61;
const FIRST_SLICE = 50;
const ROW_GROWTH = 3;
const FEWEST_FINALISTS = 2;

/** Some candidates on the first validation rows. */
export interface Heat {
  candidates: string[];
  rows: number;
}

/** The validation rows that the iterate rounds use. */
export function searchRows({ name, racing = true }: EspoSettings, validationRows: number): number {
  return name === "espo" && racing && validationRows >= FEWEST_ROWS_TO_RACE ? FIRST_SLICE : validationRows;
}

/** `ranked` is the last heat with its best first. Nothing follows when the rows are used up, or one candidate is left. */
export function nextHeat(ranked: Heat, validationRows: number): Heat | undefined {
  if (ranked.rows >= validationRows || ranked.candidates.length < FEWEST_FINALISTS) return undefined;
  return {
    candidates: ranked.candidates.slice(0, Math.max(FEWEST_FINALISTS, Math.floor(ranked.candidates.length / 2))),
    rows: Math.min(validationRows, ranked.rows * ROW_GROWTH),
  };
}

/** How many pairs of candidate and row the heats after the first slice score. */
export function racingPairs(candidates: number, firstRows: number, validationRows: number): number {
  let pairs = 0;
  let last: Heat = { candidates: new Array<string>(candidates).fill(""), rows: firstRows };
  for (let heat = nextHeat(last, validationRows); heat; last = heat, heat = nextHeat(last, validationRows)) {
    pairs += heat.candidates.length * (heat.rows - last.rows);
  }
  return pairs;
}
