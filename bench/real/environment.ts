import type { Models } from "../../src/models/port.ts";
import type { Records } from "../../src/store/ports.ts";

export interface BenchmarkEnvironment {
  models: Models;
  signal: AbortSignal;
  say(text: string): void;
}

/** The environment once the `--out` folder is open. Its `models` store their replies there. */
export interface SearchEnvironment extends BenchmarkEnvironment {
  out: string;
  records: Records;
}
