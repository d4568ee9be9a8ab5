import { sortBy } from "es-toolkit";
import { type ScoreValue, scoreOfRows } from "../metrics/set-score.ts";
import { lengthOf } from "../task/prompt-text.ts";

export type Unusable = "cut-off" | "declined" | "malformed";

export interface Rejection {
  kind: Unusable | "empty" | "duplicate" | "variables" | "keep" | "labels" | "longer" | "copied";
  /** Said to the reflection model on its second try, and to the user. */
  reason: string;
}

export const BASELINE = "c0";

export interface Candidate {
  id: string;
  /** Every step's prompt, in the form of task/program.ts. */
  prompt: string;
  /** `starting-prompt`, or how its optimizer made it. */
  origin: string;
  parents: string[];
  /** 0 for the starting prompt and the first proposals. */
  round: number;
}

export const baselineOf = (prompt: string): Candidate => ({
  id: BASELINE,
  prompt,
  origin: "starting-prompt",
  parents: [],
  round: 0,
});

export interface RejectedProposal extends Rejection {
  round: number;
  operator: string;
  attempt: number;
  /** In a program, one step's prompt. */
  prompt?: string;
  step?: string;
}

/** What a job gave: a prompt that passed the screen, if any, and the tries that did not. */
export interface Draft {
  prompt?: string;
  refused: RejectedProposal[];
}

export interface Generation {
  candidates: Candidate[];
  refused: RejectedProposal[];
}

export interface Scored extends Candidate {
  scores: ScoreValue[];
}

/** By score, then the shorter, then the older. */
export function rank(pool: readonly Scored[]): Scored[] {
  return sortBy(pool, [
    // Rounded, so that equal scores tie whatever the order of their sum.
    (candidate) => -Math.round(scoreOfRows(candidate.scores) * 1e9),
    (candidate) => lengthOf(candidate.prompt),
    (candidate) => Number(candidate.id.slice(1)),
  ]);
}
