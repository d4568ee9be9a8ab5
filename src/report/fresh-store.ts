interface LookFacts {
  /** The snapshot's `freshStore`. */
  freshStore?: boolean;
  comparison: { look: number } | null;
}

/**
 * Says that the count of looks has just started, as it does in every CI job that keeps no store. Undefined if the store
 * knew an earlier look, or if the run used none.
 */
export const freshStoreSentence = ({ freshStore, comparison }: LookFacts): string | undefined =>
  freshStore && comparison?.look === 1
    ? "This store has no earlier test of the task, so the count of looks starts at 1."
    : undefined;
