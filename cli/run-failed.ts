import type { EndedResult } from "../src/results/result.ts";

/** Thrown when a run ends with no verdict. `result` has the cause and the cost. */
export class RunFailed extends Error {
  override readonly name = "RunFailed";
  readonly result: EndedResult;

  constructor(result: EndedResult) {
    super(result.error.message);
    this.result = result;
  }
}
