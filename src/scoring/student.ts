/** The interface between scoring and the code that produces a reply. Scoring uses the student only through it. */

import type { CallModel } from "../calls/caller.ts";
import type { Row } from "../metrics/row.ts";
import type { ModelRequest, Reply } from "../models/model.ts";

export interface StudentInput {
  /** The candidate's prompt. */
  prompt: string;
  row: Row;
  /** The sample number, from 0. It is above 0 only when a row is answered several times. */
  sample: number;
  /** True if an optimizer wrote the prompt. A context overflow then scores 0, instead of failing the run. */
  isProposal: boolean;
}

/** One model call that the student made. */
export interface TracedCall {
  step: string;
  request: ModelRequest;
  reply: Reply;
}

export interface StudentOutput {
  /** The reply that is scored. */
  reply: Reply;
  /** Every call that the student made for this row, in order. */
  trace: TracedCall[];
  /** The step at which the student stopped. Absent if it reached the last step. */
  stoppedAt?: string;
}

/** Answers one row with one prompt. All its model calls go through `callModel`, which caps and stores them. */
export type Student = (input: StudentInput, callModel: CallModel) => Promise<StudentOutput>;
