import type { Overrides } from "../../src/task-file/settings.ts";

/** The flags that `run`, `check` and `compare` share. */
export interface TaskOptions {
  student?: string;
  reflection?: string;
  optimizer?: string;
  seed?: number;
  maxCost?: number;
  json?: boolean;
}

export function overridesOf({ student, reflection, optimizer, seed, maxCost }: TaskOptions): Overrides {
  return { student, reflection, optimizer, seed, maxCostUsd: maxCost };
}
