import type { ModelSpec } from "../models/model.ts";

/** A run whose flags change what is sent or how it is scored. It cannot change the task's current version. */
export interface Trial {
  /** The flags that make the run a trial, such as `--student`. */
  flags: string[];
  /** The task file's own student. Absent if it cannot be used, as when the model is retired. */
  student?: ModelSpec;
}
