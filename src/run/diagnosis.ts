export interface Pattern {
  name: string;
  rootCause: string;
  fix: string;
  /** In a program, the step at fault. */
  step?: string;
  members: number[];
}

/** Members and suspects are places in the training split. */
export interface Diagnosis {
  patterns: Pattern[];
  suspects: { index: number; why: string }[];
  coverage: {
    errors: number;
    /** Fewer than `errors` only where the `errors` setting limits them, or the budget ran out. */
    diagnosed: number;
    /** Shown with the middle of a long input or reply left out. */
    clipped: number;
    /** The model put them in no pattern, so they are under "Other errors". */
    unplaced: number;
    chunks: number;
  };
}

export function noDiagnosis(errors: number): Diagnosis {
  return { patterns: [], suspects: [], coverage: { errors, diagnosed: 0, clipped: 0, unplaced: 0, chunks: 0 } };
}
