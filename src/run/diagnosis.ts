/** A group of the student's errors that have the same cause. */
export interface ErrorPattern {
  name: string;
  rootCause: string;
  fix: string;
  /** In a program, the step that causes the errors. */
  step?: string;
  /** The rows with this error, as indexes in the training split. */
  members: number[];
}

/** The reflection model's analysis of the student's errors on the training rows. */
export interface Diagnosis {
  patterns: ErrorPattern[];
  /** Rows whose expected answer may be wrong, by index in the training split. */
  suspects: { index: number; why: string }[];
  coverage: {
    errors: number;
    /** Fewer than `errors` only if the `errors` setting limits them, or the budget ran out. */
    diagnosed: number;
    /** Errors that were shown with the middle of a long input or reply left out. */
    clipped: number;
    /** Errors that are in none of the seven largest patterns. They are listed under "Other errors". */
    unplaced: number;
    /** How many groups the errors were split into, to fit the reflection model's context. */
    chunks: number;
  };
}

export function noDiagnosis(errors: number): Diagnosis {
  return { patterns: [], suspects: [], coverage: { errors, diagnosed: 0, clipped: 0, unplaced: 0, chunks: 0 } };
}
