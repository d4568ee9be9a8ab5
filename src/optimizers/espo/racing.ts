/**
 * Racing (successive halving) scores fewer and fewer of the best candidates on more and more rows. No selection rule
 * finds the best candidate reliably on 30 rows, so racing spends extra rows on the candidates that can still win.
 */
import type { EspoSettings } from "./settings.ts";

const MIN_ROWS_TO_RACE = 61;
const FIRST_RUNG_ROWS = 50;
const ROW_GROWTH = 3;
const MIN_FINALISTS = 2;

/** One stage of racing: `candidates` are scored on the first `rows` validation rows. */
export interface Rung {
  candidates: string[];
  rows: number;
}

/** How many validation rows every candidate is scored on before racing starts. */
export function espoSearchRows({ name, racing = true }: EspoSettings, validationRows: number): number {
  return name === "espo" && racing && validationRows >= MIN_ROWS_TO_RACE ? FIRST_RUNG_ROWS : validationRows;
}

/**
 * The next rung: the better half of `ranked` (the latest rung, best first) on more rows. Returns undefined when all
 * rows are used, or one candidate is left.
 */
export function nextRung(ranked: Rung, validationRows: number): Rung | undefined {
  if (ranked.rows >= validationRows || ranked.candidates.length < MIN_FINALISTS) return undefined;
  return {
    candidates: ranked.candidates.slice(0, Math.max(MIN_FINALISTS, Math.floor(ranked.candidates.length / 2))),
    rows: Math.min(validationRows, ranked.rows * ROW_GROWTH),
  };
}

/** How many (candidate, row) pairs are scored in the rungs after the first. */
export function racingPairs(candidates: number, firstRows: number, validationRows: number): number {
  let pairs = 0;
  let last: Rung = { candidates: new Array<string>(candidates).fill(""), rows: firstRows };
  for (let rung = nextRung(last, validationRows); rung; last = rung, rung = nextRung(last, validationRows)) {
    pairs += rung.candidates.length * (rung.rows - last.rows);
  }
  return pairs;
}
