/** Assembles the contents of comparison.json. */
import { pick } from "es-toolkit";
import { count } from "../../src/base/format.ts";
import { readLedger, usageOf } from "../../src/budget/ledger.ts";
import { minus, totalAmount } from "../../src/budget/usage.ts";
import { modelName } from "../../src/models/model.ts";
import { resultUsage, stepsIn } from "../../src/results/result.ts";
import { startingCandidate } from "../../src/run/candidate.ts";
import type { Run } from "../../src/run/run.ts";
import { groupCount, groupsOf } from "../../src/statistics/groups.ts";
import { FORMAT_VERSION } from "../../src/store/format.ts";
import { differencesOf } from "./differences.ts";
import type { ComparisonEntry } from "./entries.ts";
import { promptTestResultOf, type RunWinner, summarizeOptimizer } from "./optimizer-summary.ts";
import type { ComparisonPlan } from "./plan.ts";
import { type Compared, STARTING_PROMPT_LABEL } from "./result.ts";
import type { TestScore } from "./shared-test.ts";

export interface EntryWinners {
  entry: ComparisonEntry;
  winners: RunWinner[];
}

export interface ComparisonData {
  table: EntryWinners[];
  /** The test scores of each prompt, by the prompt's text. */
  scores: Map<string, TestScore[]>;
  notes: string[];
}

export async function spentBy({ ports, ref }: Run): Promise<Compared["spent"]> {
  const usage = usageOf(await readLedger(ports.records, ref.runId));
  return {
    calls: minus(totalAmount(usage), usage.unconfirmed).calls,
    ...pick(resultUsage(usage), ["costUsd", "unconfirmedCalls", "unconfirmedUsd"]),
  };
}

export async function assembleComparison(
  run: Run,
  plan: ComparisonPlan,
  { table, scores, notes }: ComparisonData,
): Promise<Compared> {
  const { task, rows } = plan.snapshot;
  const scoresOf = (prompt: string) => scores.get(prompt) ?? [];
  const startScores = scoresOf(task.prompt);
  const optimizers = table.map(({ entry, winners }) =>
    summarizeOptimizer(entry, winners, { start: task.prompt, scoresOf }),
  );
  const sides = table.map(({ entry, winners }) => ({
    label: entry.label,
    seeds: winners.map(({ candidate }) => scoresOf(candidate.prompt)),
  }));
  const capNotes = [
    ...optimizers.map(
      ({ label, cutShort, runs }) =>
        cutShort > 0 &&
        `The cap cut ${label} short in ${cutShort} of ${count(runs.length, "run")}. With a higher cap it may do better.`,
    ),
    startScores.length < rows.test &&
      `The cap paid for ${startScores.length} of the ${rows.test} test rows, chosen by the seed.`,
  ].filter((note) => note !== false);
  return {
    formatVersion: FORMAT_VERSION,
    comparisonId: plan.id,
    name: task.name,
    status: capNotes.length > 0 ? "budget_exhausted" : "completed",
    student: modelName(task.student),
    reflection: task.reflection ? modelName(task.reflection) : null,
    metric: task.metric.name,
    seeds: plan.seeds,
    rows: { train: rows.train, validation: rows.validation, test: startScores.length },
    testGroups: groupCount(groupsOf(startScores)).groups,
    start: promptTestResultOf({ ...startingCandidate(task.prompt), ...stepsIn(task, task.prompt) }, startScores),
    optimizers,
    differences: differencesOf([{ label: STARTING_PROMPT_LABEL, seeds: [startScores] }, ...sides]),
    maxCostUsd: task.maxCostUsd,
    shareUsd: plan.shares.each.usd,
    spent: await spentBy(run),
    notes: [...capNotes, ...notes, ...plan.snapshot.notes],
  };
}
