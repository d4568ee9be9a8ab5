/** Builds each optimizer's row of the result table from its comparison runs and the test scores. */
import { isEqual, maxBy, meanBy, median, pick } from "es-toolkit";
import { addUsage, totalAmount, type Usage } from "../../src/budget/usage.ts";
import { scoreOfRows } from "../../src/metrics/set-score.ts";
import { type CandidateResult, resultUsage } from "../../src/results/result.ts";
import { unansweredIn } from "../../src/results/verdict.ts";
import { RESTORED_CANDIDATE_ID, STARTING_CANDIDATE_ID } from "../../src/run/candidate.ts";
import { candidateById } from "../../src/scoring/candidates.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import type { FinishedComparisonRun } from "./comparison-run.ts";
import { standardDeviationOf } from "./differences.ts";
import type { ComparisonEntry } from "./entries.ts";
import type { ComparedRun, OptimizerSummary, PromptTestResult, UsageAlone } from "./result.ts";
import type { TestScore } from "./shared-test.ts";

export interface RunWinner {
  comparisonRun: FinishedComparisonRun;
  candidate: CandidateResult;
}

/** Returns the entry's winner for each seed. If no scored candidate has its `origin`, the starting prompt wins. */
export function runWinnersOf(
  { optimizer, origin }: ComparisonEntry,
  finishedRuns: readonly FinishedComparisonRun[],
): RunWinner[] {
  return finishedRuns
    .filter((comparisonRun) => isEqual(comparisonRun.optimizer, optimizer))
    .map((comparisonRun): RunWinner => {
      const withOrigin = comparisonRun.candidates.filter(
        (candidate) => candidate.origin === origin && candidate.validationScore !== null,
      );
      const id = origin
        ? (maxBy(withOrigin, (candidate) => candidate.validationScore ?? 0)?.id ?? STARTING_CANDIDATE_ID)
        : comparisonRun.winner;
      const candidate = candidateById(comparisonRun.candidates, id);
      // A comparison is about the ways of proposing, so a restored winner is credited to the proposal that it came from.
      const source = candidateById(comparisonRun.candidates, id === RESTORED_CANDIDATE_ID ? candidate.parents[0] : id);
      return { comparisonRun, candidate: { ...candidate, origin: source.origin } };
    });
}

export function promptTestResultOf(
  { prompt, steps, origin }: Pick<CandidateResult, "prompt" | "steps" | "origin">,
  scores: TestScore[],
): PromptTestResult {
  return {
    prompt,
    ...(steps && { steps }),
    origin,
    length: promptLength(prompt),
    testScore: scoreOfRows(scores),
    medianLatencyMs: median(scores.map(({ latencyMs }) => latencyMs)),
    usdPerThousandCalls: 1000 * meanBy(scores, ({ usd }) => usd),
    unanswered: unansweredIn(scores),
    rowScores: scores.map(({ score }) => score),
  };
}

function usageAloneOf(searchUsage: Usage, scores: TestScore[]): UsageAlone {
  const distinct = new Map(scores.flatMap(({ requests }) => Object.entries(requests)));
  const usage = [...distinct.values()].reduce(
    (sum, { role, usd }) => addUsage(sum, { [role]: { usd, calls: 1 } }),
    searchUsage,
  );
  return {
    calls: totalAmount(usage).calls,
    ...pick(resultUsage(usage), ["studentCalls", "reflectionCalls", "judgeCalls", "costUsd"]),
  };
}

export function summarizeOptimizer(
  { label, optimizer }: ComparisonEntry,
  winners: readonly RunWinner[],
  { start, scoresOf }: { start: string; scoresOf(prompt: string): TestScore[] },
): OptimizerSummary {
  const runs = winners.map(
    ({ comparisonRun: { seed, status, usage, notes }, candidate }): ComparedRun => ({
      seed,
      status,
      validationScore: candidate.validationScore,
      ...promptTestResultOf(candidate, scoresOf(candidate.prompt)),
      alone: usageAloneOf(usage, [...scoresOf(start), ...scoresOf(candidate.prompt)]),
      notes,
    }),
  );
  return {
    label,
    optimizer,
    testScore: meanBy(runs, (run) => run.testScore),
    deviation: standardDeviationOf(runs.map((run) => run.testScore)),
    length: meanBy(runs, (run) => run.length),
    medianLatencyMs: meanBy(runs, (run) => run.medianLatencyMs),
    calls: meanBy(runs, (run) => run.alone.calls),
    costUsd: meanBy(runs, (run) => run.alone.costUsd),
    cutShort: runs.filter((run) => run.status === "budget_exhausted").length,
    runs,
  };
}
