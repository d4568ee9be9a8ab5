import type { EndedResult } from "../src/results/result.ts";

/** A run that ended with no verdict. `result` says why, and what it spent. */
export class RunFailed extends Error {
  override readonly name = "RunFailed";
  readonly result: EndedResult;

  constructor(result: EndedResult) {
    super(result.error.message);
    this.result = result;
  }
}
