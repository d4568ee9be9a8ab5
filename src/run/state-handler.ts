import type { Run } from "./run.ts";

export interface StateInput {
  /** 0 until the first proposals have been pruned. */
  round: number;
  /** The name of the evaluation, for a state that is part of one. */
  evaluation?: string;
  /** Inside a Map, the item. After a Catch, the error. */
  item?: unknown;
  /** The plan of the Map that follows, for a step that comes between the two. */
  work?: Work;
}

/** What a Map state reads. A Distributed Map has its items in a file, and an inline Map has them here. */
export type Work = { count: number; workers: number } & ({ file: string } | { items: unknown[] });

/** What a step adds to the run reference for the next state. */
export interface StateOutput {
  round?: number;
  work?: Work;
  more?: boolean;
  /** The run is a drift check. */
  check?: boolean;
  /** The workflow of the task's optimizer. */
  optimizer?: string;
  waitSeconds?: number;
  /** A caught error, on its way to the step that records it. */
  item?: unknown;
  error?: { name: string; message: string };
}

export type StateHandler = (run: Run, input: StateInput) => Promise<StateOutput>;
