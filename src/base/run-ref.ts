/** What states pass to each other. Rows, prompts and replies stay in the stores. */
export interface RunRef {
  runId: string;
  /** Names one execution of the workflow. A resumed run has a new one. */
  attempt: string;
}
