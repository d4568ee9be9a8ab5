import type { Stores } from "../../store/ports.ts";
import type { Executions } from "../ports.ts";

export interface NightlyPorts extends Stores {
  now(): number;
  runs: Pick<Executions, "describe">;
  intakes: Executions;
  /** How many tasks the nightly execution processes at once. */
  workers: number;
}
