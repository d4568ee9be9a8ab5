/** Builds each optimizer's row of the result table from its comparison runs and the test scores. */
import { isEqual, maxBy, meanBy, median, pick } from "es-toolkit";
import { addUsage, totalOf, type Usage } from "../../src/budget/usage.ts";
import { scoreOfRows } from "../../src/metrics/set-score.ts";
import { type CandidateResult, resultUsage } from "../../src/results/result.ts";
import { unansweredIn } from "../../src/results/verdict.ts";
import { BASELINE } from "../../src/run/candidate.ts";
import { candidateById } from "../../src/scoring/candidates.ts";
import { lengthOf } from "../../src/task/prompt-text.ts";
import type { Searched } from "./comparison-run.ts";
import { deviationOf } from "./differences.ts";
import type { Entry } from "./entries.ts";
import type { ComparedRun, PromptOnTest, Standing, UsageAlone } from "./result.ts";
import type { TestScore } from "./shared-test.ts";

export interface Finalist {
  search: Searched;
  candidate: CandidateResult;
}

/** Returns the entry's winner for each seed. If no scored candidate has its `origin`, the starting prompt wins. */
export function finalistsOf({ optimizer, origin }: Entry, finishedRuns: readonly Searched[]): Finalist[] {
  return finishedRuns
    .filter((comparisonRun) => isEqual(comparisonRun.optimizer, optimizer))
    .map((comparisonRun): Finalist => {
      const withOrigin = comparisonRun.candidates.filter(
        (candidate) => candidate.origin === origin && candidate.validationScore !== null,
      );
      const id = origin
        ? (maxBy(withOrigin, (candidate) => candidate.validationScore ?? 0)?.id ?? BASELINE)
        : comparisonRun.winner;
      return { search: comparisonRun, candidate: candidateById(comparisonRun.candidates, id) };
    });
}

export function onTest(
  { prompt, steps, origin }: Pick<CandidateResult, "prompt" | "steps" | "origin">,
  scores: TestScore[],
): PromptOnTest {
  return {
    prompt,
    ...(steps && { steps }),
    origin,
    length: lengthOf(prompt),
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
    calls: totalOf(usage).calls,
    ...pick(resultUsage(usage), ["studentCalls", "reflectionCalls", "judgeCalls", "costUsd"]),
  };
}

export function standingOf(
  { label, optimizer }: Entry,
  winners: readonly Finalist[],
  { start, scoresOf }: { start: string; scoresOf(prompt: string): TestScore[] },
): Standing {
  const runs = winners.map(
    ({ search: { seed, status, usage, notes }, candidate }): ComparedRun => ({
      seed,
      status,
      validationScore: candidate.validationScore,
      ...onTest(candidate, scoresOf(candidate.prompt)),
      alone: usageAloneOf(usage, [...scoresOf(start), ...scoresOf(candidate.prompt)]),
      notes,
    }),
  );
  return {
    label,
    optimizer,
    testScore: meanBy(runs, (run) => run.testScore),
    deviation: deviationOf(runs.map((run) => run.testScore)),
    length: meanBy(runs, (run) => run.length),
    medianLatencyMs: meanBy(runs, (run) => run.medianLatencyMs),
    calls: meanBy(runs, (run) => run.alone.calls),
    costUsd: meanBy(runs, (run) => run.alone.costUsd),
    cutShort: runs.filter((run) => run.status === "budget_exhausted").length,
    runs,
  };
}
