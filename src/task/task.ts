import type { Row } from "../metrics/row.ts";
import type { ScoringSettings } from "../metrics/scoring-settings.ts";
import type { ModelSpec } from "../models/model.ts";
import type { OptimizerSettings } from "./optimizer-settings.ts";
import type { SourceLocation } from "./problems.ts";

export const SPLITS = ["train", "validation", "test"] as const;
export type Split = (typeof SPLITS)[number];

/** The splits, and the rows that a promoted prompt may not get wrong. */
export const ROW_SETS = [...SPLITS, "mustPass"] as const;
export type RowSet = (typeof ROW_SETS)[number];

/** One model call of a program. Its templates may also hold the `{{name}}` of an earlier step, for that step's reply. */
export interface ProgramStep {
  name: string;
  role: "system" | "user";
  input?: string;
  /** No optimizer changes its prompt. */
  fixed?: true;
  /** In the student's place. It gets only what the step's templates hold, and so no history. */
  model?: ModelSpec;
}

/** A task file with every default filled in and every file read, apart from the rows. Plain JSON. */
export interface Task extends ScoringSettings {
  name: string;
  /** With `steps`, every step's prompt, in the form of program.ts. */
  prompt: string;
  /** Only in a program of several steps, whose own `role` and `input` are then unused. The last reply is scored. */
  steps?: ProgramStep[];
  role: "system" | "user";
  /** The template of the user message. Absent when the prompt is the user message. */
  input?: string;
  /** The value of each `{{name}}` that is the same for all rows. */
  constants: Record<string, string>;
  /** The provider is also asked to hold the student to `replySchema`. */
  constrainReply?: true;
  student: ModelSpec;
  /** Absent only in a task that cannot be optimized. */
  reflection?: ModelSpec;
  optimizer: OptimizerSettings;
  keep: string[];
  maxCostUsd: number;
  maxCalls?: number;
  concurrency: number;
  /** A run's waves go through the Message Batches API. */
  batch?: true;
  seed: number;
  /** How long later runs may reuse a reply. 0 turns reuse off. */
  reuseRepliesDays: number;
  promote: "manual" | "auto";
  schedule?: "nightly";
}

/** The line or flag that gave each setting which can be found wrong after loading. */
export type SettingLocations = Record<
  "student" | "reflection" | "metric" | "maxCostUsd" | "maxCalls",
  SourceLocation
> & {
  /** One for each step of a program. */
  stepModels?: SourceLocation[];
};

export interface LoadedTask {
  task: Task;
  places: SettingLocations;
  /** Each split in the order of its rows' keys. */
  rows: Record<Split, Row[]>;
  mustPass: Row[];
  /** What the user should know about the data: duplicates, conflicts, rows left out. One sentence each. */
  notes: string[];
  /** The absolute path of every file that was read, so that no output replaces one. */
  files: string[];
  /** The absolute path of each metric module. It is no part of the task, which stays the same when its folder moves. */
  modules?: Record<string, string>;
}
