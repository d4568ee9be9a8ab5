/** The shape of result.json. */

import { sumBy } from "es-toolkit";
import type { Usage } from "../budget/usage.ts";
import type { Candidate, RejectedProposal } from "../run/candidate.ts";
import type { Diagnosis } from "../run/diagnosis.ts";
import type { FinishedStatus } from "../run/status.ts";
import type { Comparison, Verdict } from "../statistics/paired-test.ts";
import type { OptimizerSettings } from "../task/optimizer-settings.ts";
import { type Program, type StepPrompt, stepPrompts } from "../task/program.ts";
import type { Split } from "../task/task.ts";
import type { Promotion } from "../versions/promotion.ts";

/** Calls that this run really made. A reused reply is no call. */
export interface ResultUsage {
  studentCalls: number;
  reflectionCalls: number;
  judgeCalls: number;
  inputTokens: number;
  outputTokens: number;
  costUsd: number;
  /** The part of `costUsd` that is GPU time. */
  gpuUsd: number;
  /** Calls that ended with no reply, and the most that they and a GPU not yet ended can cost on top of `costUsd`. */
  unconfirmedCalls: number;
  unconfirmedUsd: number;
}

/** Beside each `prompt` of a program, which holds the same as one text. */
export interface WithSteps {
  steps?: StepPrompt[];
}

export const stepsIn = (program: Program, text: string): WithSteps =>
  program.steps ? { steps: stepPrompts(program, text) } : {};

export interface TestedPrompt extends WithSteps {
  id: string;
  prompt: string;
  /** In characters. */
  length: number;
  validationScore: number | null;
  testScore: number | null;
  /** Test replies that scored 0 for a reason other than a wrong answer. */
  unanswered: { cutOff: number; refused: number; noAnswer: number };
}

export interface CandidateResult extends Candidate, WithSteps {
  length: number;
  /** Null where the cap left it partly scored. */
  validationScore: number | null;
  /** How many rows that score is a mean of. Racing gives the leaders more. */
  validationRows: number;
  /** Null where it did not reach the bootstrap. */
  wins: number | null;
}

/** 0 where the optimizer has no bootstrap. */
export const resamplesIn = (candidates: readonly CandidateResult[]): number =>
  sumBy(candidates, ({ wins }) => wins ?? 0);

interface ResultBase extends WithSteps {
  formatVersion: number;
  runId: string;
  name: string;
  /** The prompt to use. */
  prompt: string;
  student: string;
  /** Null where the optimizer asks none. */
  reflection: string | null;
  optimizer: OptimizerSettings;
  seed: number;
  rows: Record<Split, number>;
  usage: ResultUsage;
}

export interface FinishedResult extends ResultBase {
  status: FinishedStatus;
  verdict: Verdict;
  /** The starting prompt or, where that is an edit, the current version. */
  baseline: TestedPrompt;
  winner: TestedPrompt;
  /** Null when the starting prompt won, or nothing was tested. */
  comparison: (Comparison & { look: number; rowsToSettle: number | null }) | null;
  /** The places of the rows that the winner did not pass. */
  mustPass: { rows: number; failed: string[] };
  promotion: Promotion;
  diagnosis: {
    /** `rows` are places in the user's files. */
    patterns: { name: string; rootCause: string; fix: string; step?: string; rows: string[] }[];
    suspectLabels: { row: string; why: string }[];
    coverage: Diagnosis["coverage"];
  };
  candidates: CandidateResult[];
  refused: RejectedProposal[];
  notes: string[];
}

export interface EndedResult extends ResultBase {
  kind?: "drift-check";
  status: "failed" | "stopped";
  verdict: null;
  error: { name: string; message: string };
}

export type Result = FinishedResult | EndedResult;

export function resultUsage({
  student,
  reflection,
  judge,
  gpu,
  unconfirmed,
  inputTokens,
  outputTokens,
}: Usage): ResultUsage {
  // Sums of prices differ in their last bits with the order of the calls.
  const rounded = (usd: number) => Math.round(usd * 1e8) / 1e8;
  return {
    studentCalls: student.calls,
    reflectionCalls: reflection.calls,
    judgeCalls: judge.calls,
    inputTokens,
    outputTokens,
    costUsd: rounded(student.usd + reflection.usd + judge.usd + gpu.usd),
    gpuUsd: rounded(gpu.usd),
    unconfirmedCalls: unconfirmed.calls,
    unconfirmedUsd: rounded(unconfirmed.usd),
  };
}
