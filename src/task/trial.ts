import type { ModelSpec } from "../models/model.ts";

/** A run of a copy of the task, or one whose flags change the request or its scoring. It cannot change the current version. */
export interface Trial {
  /** The flags that make the run a trial, such as `--student`. Empty for a copy. */
  flags: string[];
  /** The task file's own student. Absent if it cannot be used, as when the model is retired. */
  student?: ModelSpec;
}
