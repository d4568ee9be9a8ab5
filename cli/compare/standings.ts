/** From searches and test scores to the rows of the table. */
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

/** One for each seed. Where the entry's origin made no candidate, the starting prompt stands. */
export function finalistsOf({ optimizer, origin }: Entry, searches: readonly Searched[]): Finalist[] {
  return searches
    .filter((search) => isEqual(search.optimizer, optimizer))
    .map((search) => {
      const made = search.candidates.filter((one) => one.origin === origin && one.validationScore !== null);
      const id = origin ? (maxBy(made, (one) => one.validationScore ?? 0)?.id ?? BASELINE) : search.winner;
      return { search, candidate: candidateById(search.candidates, id) };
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

function aloneOf(search: Usage, scores: TestScore[]): UsageAlone {
  const distinct = new Map(scores.flatMap(({ requests }) => Object.entries(requests)));
  const usage = [...distinct.values()].reduce(
    (sum, { role, usd }) => addUsage(sum, { [role]: { usd, calls: 1 } }),
    search,
  );
  return {
    calls: totalOf(usage).calls,
    ...pick(resultUsage(usage), ["studentCalls", "reflectionCalls", "judgeCalls", "costUsd"]),
  };
}

export function standingOf(
  { label, optimizer }: Entry,
  finalists: readonly Finalist[],
  { start, scoresOf }: { start: string; scoresOf(prompt: string): TestScore[] },
): Standing {
  const runs = finalists.map(
    ({ search: { seed, status, usage, notes }, candidate }): ComparedRun => ({
      seed,
      status,
      validationScore: candidate.validationScore,
      ...onTest(candidate, scoresOf(candidate.prompt)),
      alone: aloneOf(usage, [...scoresOf(start), ...scoresOf(candidate.prompt)]),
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
