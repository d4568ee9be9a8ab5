/** Identifies a run as it passes from state to state. Rows, prompts and replies stay in the stores. */
export interface RunRef {
  runId: string;
  /** The id of one execution of the workflow. A resumed run gets a new attempt id. */
  attempt: string;
}
