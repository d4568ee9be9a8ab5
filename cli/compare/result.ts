/** The shape of comparison.json. */

import type { CandidateResult, ResultUsage, TestedPrompt } from "../../src/results/result.ts";
import type { FinishedStatus } from "../../src/run/status.ts";
import type { OptimizerSettings } from "../../src/task/optimizer-settings.ts";
import type { Split } from "../../src/task/task.ts";

/** What one run would have used if it had shared no replies. It counts every distinct request, paid or reused. */
export interface UsageAlone extends Pick<ResultUsage, "studentCalls" | "reflectionCalls" | "judgeCalls" | "costUsd"> {
  calls: number;
}

/** One prompt's results on the test rows. */
export interface PromptTestResult extends Pick<CandidateResult, "prompt" | "steps" | "origin" | "length"> {
  testScore: number;
  medianLatencyMs: number;
  usdPerThousandCalls: number;
  unanswered: TestedPrompt["unanswered"];
  /** The score of each test row, in the same order for every prompt. */
  rowScores: number[];
}

export interface ComparedRun extends PromptTestResult {
  seed: number;
  /** `budget_exhausted` means that the run reached its share of the cap. */
  status: FinishedStatus;
  validationScore: number | null;
  /** Covers the run's search, and the test of the starting prompt and the winner. */
  alone: UsageAlone;
  notes: string[];
}

/** One optimizer's row in the result table. Scores, lengths, latencies, calls and costs are means over the seeds. */
export interface OptimizerSummary {
  label: string;
  optimizer: OptimizerSettings;
  testScore: number;
  /** The standard deviation over seeds. Null with one seed. */
  deviation: number | null;
  length: number;
  medianLatencyMs: number;
  calls: number;
  costUsd: number;
  /** How many of this optimizer's runs ended early because of the cap. */
  cutShort: number;
  runs: ComparedRun[];
}

/** How much higher `label` scores than `against`. */
export interface Difference {
  label: string;
  against: string;
  gain: number;
  /** With 95% confidence, all the intervals of a comparison contain their true values. */
  interval: [number, number];
  verdict: "better" | "worse" | "inconclusive";
}

export interface Compared {
  formatVersion: number;
  comparisonId: string;
  name: string;
  /** `budget_exhausted` means that the cap ended a comparison run or the test early. */
  status: FinishedStatus;
  student: string;
  reflection: string | null;
  metric: string;
  seeds: number[];
  rows: Record<Split, number>;
  /** How many groups the test rows form. Absent if every row stands alone. */
  testGroups?: number;
  /** The starting prompt's results. */
  start: PromptTestResult;
  optimizers: OptimizerSummary[];
  differences: Difference[];
  maxCostUsd: number;
  /** Each comparison run's share of `maxCostUsd`. */
  shareUsd: number;
  /** What was really paid. The `unconfirmed` fields cover calls that got no reply but may have been billed. */
  spent: { calls: number; costUsd: number; unconfirmedCalls: number; unconfirmedUsd: number };
  notes: string[];
}

/** The starting prompt's label. It contains a space, so it cannot equal an optimizer's name. */
export const STARTING_PROMPT_LABEL = "starting prompt";
