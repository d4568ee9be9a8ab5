/** The shape of comparison.json. */

import type { CandidateResult, ResultUsage, TestedPrompt } from "../../src/results/result.ts";
import type { FinishedStatus } from "../../src/run/status.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import type { Split } from "../../src/task/task.ts";

/** What would have been paid with nothing shared: every distinct request, paid or reused. */
export interface UsageAlone extends Pick<ResultUsage, "studentCalls" | "reflectionCalls" | "judgeCalls" | "costUsd"> {
  calls: number;
}

/** One prompt on the test rows. */
export interface PromptOnTest extends Pick<CandidateResult, "prompt" | "steps" | "origin" | "length"> {
  testScore: number;
  medianLatencyMs: number;
  usdPerThousandCalls: number;
  unanswered: TestedPrompt["unanswered"];
  /** In the same order for every prompt. */
  rowScores: number[];
}

export interface ComparedRun extends PromptOnTest {
  seed: number;
  /** `budget_exhausted`: the search reached its share of the cap. */
  status: FinishedStatus;
  validationScore: number | null;
  /** The search, and the test of the starting prompt and the winner. */
  alone: UsageAlone;
  notes: string[];
}

/** A row of the table. Each figure is a mean over the seeds. */
export interface Standing {
  label: string;
  optimizer: OptimizerSettings;
  testScore: number;
  /** The standard deviation over seeds. Null with one seed. */
  deviation: number | null;
  length: number;
  medianLatencyMs: number;
  calls: number;
  costUsd: number;
  /** How many of its runs the cap cut short. */
  cutShort: number;
  runs: ComparedRun[];
}

/** How far `label` is ahead of `against`. */
export interface Difference {
  label: string;
  against: string;
  gain: number;
  /** The intervals of a comparison hold together, 95 times in 100. */
  interval: [number, number];
  verdict: "better" | "worse" | "inconclusive";
}

export interface Compared {
  formatVersion: number;
  comparisonId: string;
  name: string;
  /** `budget_exhausted`: the cap cut a search or the test short. */
  status: FinishedStatus;
  student: string;
  reflection: string | null;
  metric: string;
  seeds: number[];
  rows: Record<Split, number>;
  start: PromptOnTest;
  optimizers: Standing[];
  differences: Difference[];
  maxCostUsd: number;
  /** Each search's share of that. */
  shareUsd: number;
  /** What was really paid, and what calls that got no reply may have cost besides. */
  spent: { calls: number; costUsd: number; unconfirmedCalls: number; unconfirmedUsd: number };
  notes: string[];
}

/** The starting prompt's label. No optimizer's name has a space. */
export const START = "starting prompt";
