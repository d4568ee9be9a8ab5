import type { JsonSchema } from "../metrics/reply-schema.ts";
import type { Extraction, MetricSpec } from "../metrics/settings.ts";
import type { Message, ModelSpec } from "../models/model.ts";
import type { OptimizerSettings } from "../optimizers/optimizer.ts";
import type { Place } from "./problems.ts";

export const SPLITS = ["train", "validation", "test"] as const;
export type Split = (typeof SPLITS)[number];

/** The splits, and the rows that a promoted prompt may not get wrong. */
export const ROW_SETS = [...SPLITS, "mustPass"] as const;
export type RowSet = (typeof ROW_SETS)[number];

/** One gold answer, or one for each field of a JSON reply. */
export type Gold = string | Record<string, string>;

/** Equal for answers that are written alike. A big file has few of them, and the metrics' checks are slow. */
export const goldId = (gold: Gold): string => (typeof gold === "string" ? gold : JSON.stringify(gold));

export interface Row {
  /** A hash of the normalized values that the student reads. Unique within a task, and stable as data grows. */
  key: string;
  /** Where the user finds it, such as `tickets.csv:17`. */
  source: string;
  /** The value of each `{{name}}` in the prompt and the input template that differs from row to row. */
  values: Record<string, string>;
  history?: Message[];
  /** The cells that the metric asks for by name. No step is sent them. */
  columns?: Record<string, string>;
  /** Empty where the metric needs none and the row has none. A JSON list gives several accepted answers. */
  answer: Gold;
  /** The user's own remark on the row, shown to the diagnosis. */
  feedback?: string;
}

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
export interface Task {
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
  metric: MetricSpec;
  extract?: Extraction;
  /** A reply that breaks it scores 0. */
  replySchema?: JsonSchema;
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
export type Places = Record<"student" | "reflection" | "metric" | "maxCostUsd" | "maxCalls", Place> & {
  /** One for each step of a program. */
  stepModels?: Place[];
};

export interface LoadedTask {
  task: Task;
  places: Places;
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
