import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";

/** The last fall that a task's drift checks reported. Replies and runs from before it are of another model. */
export interface Fall {
  checkId: string;
  at: number;
}

export const fallKey = (name: string) => taskKey(name, "fall");

export async function findFall(records: Records | undefined, name: string): Promise<Fall | undefined> {
  return (await records?.get<Fall>(fallKey(name)))?.value;
}
