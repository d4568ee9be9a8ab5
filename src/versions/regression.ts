import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";

/** The last fall that a task's drift checks reported. Replies and runs from before it are of another model. */
export interface Regression {
  checkId: string;
  at: number;
}

export const regressionKey = (name: string) => taskKey(name, "fall");

export async function findRegression(records: Records | undefined, name: string): Promise<Regression | undefined> {
  return (await records?.get<Regression>(regressionKey(name)))?.value;
}
