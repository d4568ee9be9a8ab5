import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";

/**
 * The last regression that a task's drift checks found. The model is taken to have changed, so older replies and runs
 * are not reused.
 */
export interface Regression {
  checkId: string;
  at: number;
}

/** "fall" is the stored name for a regression. */
export const regressionKey = (name: string) => taskKey(name, "fall");

export async function findRegression(records: Records | undefined, name: string): Promise<Regression | undefined> {
  return (await records?.get<Regression>(regressionKey(name)))?.value;
}
