/** The seam between scoring and whatever produces a reply. Scoring knows the student only through these types. */

import type { CallModel } from "../calls/caller.ts";
import type { Row } from "../metrics/row.ts";
import type { ModelRequest, Reply } from "../models/model.ts";

export interface StudentInput {
  /** The candidate's prompt. */
  prompt: string;
  row: Row;
  /** Counts from 0 where a row is answered several times. */
  sample: number;
  /** If an optimizer's prompt leaves the row no room, it scores 0. If the user's own does, the run fails. */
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
  /** Every call that led to it, in order. */
  trace: TracedCall[];
  /** The step at which the student stopped, where that was before its last. */
  stoppedAt?: string;
}

/** Answers one row with one prompt. All its model calls go through `callModel`, which caps and stores them. */
export type Student = (input: StudentInput, callModel: CallModel) => Promise<StudentOutput>;
