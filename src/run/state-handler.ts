import type { Run } from "./run.ts";

export const WAVE_NAMES = [
  "baseline",
  "reference",
  "start",
  "planned",
  "candidates",
  "leader",
  "heat",
  "mustPass",
  "test",
  "patterns",
] as const;
export type WaveName = (typeof WAVE_NAMES)[number];

export interface StepInput {
  /** 0 until the first proposals have been pruned. */
  round: number;
  /** Which evaluation a scoring step serves. */
  wave?: WaveName;
  /** Which of the optimizer's own steps this is. */
  own?: string;
  /** Inside a Map, the item. After a Catch, the error. */
  item?: unknown;
  /** The plan of the Map that follows, for a step that comes between the two. */
  work?: Work;
}

/** What a Map state reads. A Distributed Map has its items in a file, and an inline Map has them here. */
export type Work = { count: number; lanes: number } & ({ file: string } | { items: unknown[] });

/** What a step adds to the run reference for the next state. */
export interface StepOutput {
  round?: number;
  work?: Work;
  more?: boolean;
  /** The run is a drift check. */
  check?: boolean;
  /** The workflow of the task's optimizer. */
  search?: string;
  waitSeconds?: number;
  /** A caught error, on its way to the step that records it. */
  item?: unknown;
  error?: { name: string; message: string };
}

export type Step = (run: Run, input: StepInput) => Promise<StepOutput>;
