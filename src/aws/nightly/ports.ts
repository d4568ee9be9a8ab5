import type { Stores } from "../../store/ports.ts";
import type { Executions } from "../ports.ts";

export interface NightlyPorts extends Stores {
  now(): number;
  runs: Pick<Executions, "describe">;
  intakes: Executions;
  /** How many tasks a night works on at once. */
  workers: number;
}
