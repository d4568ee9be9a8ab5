import type { Purpose } from "../budget/caps.ts";
import type { RowSet } from "../task/task.ts";

/** What one evaluation scores: some candidates on the first `rows` rows of a split. */
export interface EvaluationPlan {
  label: string;
  split: RowSet;
  candidates: string[];
  rows: number;
  /** Of those rows, just these, in ascending order. */
  only?: number[];
  /** It serves the report, and the run is complete without it. */
  forReport?: boolean;
}

export function purposeOf({ split, forReport }: Pick<EvaluationPlan, "split" | "forReport">): Purpose {
  if (forReport) return "report";
  return split === "test" || split === "mustPass" ? "test" : "search";
}
