import { createRun } from "../../lifecycle/create-run.ts";
import type { Stores } from "../../store/ports.ts";
import type { LoadedTask } from "../../task/task.ts";

/** A valid task, and the id of its run with the seed that it names. */
export interface Written {
  loaded: LoadedTask;
  runId: string;
}

/** A run or a drift check that intake is to start, resume, or find finished. */
export interface Admission {
  name: string;
  runId: string;
  capUsd: number;
  /** Called with the task's lock held, and perhaps more than once. */
  freeze(now: number): Promise<unknown>;
}

export const runAdmission = (stores: Stores, { loaded, runId }: Written): Admission => ({
  name: loaded.task.name,
  runId,
  capUsd: loaded.task.maxCostUsd,
  freeze: (now) => createRun(stores, loaded, now),
});
