/** Saves time by scoring the starting prompt on validation rows while the reflection model diagnoses its errors. */
import { costOfOneScore } from "../../budget/judging.ts";
import { readLedger, remainingBudget } from "../../budget/ledger.ts";
import { fitsWithin, plus, times } from "../../budget/usage.ts";
import { STARTING_CANDIDATE_ID } from "../../run/candidate.ts";
import { budgetInputsOf, type Run } from "../../run/run.ts";
import { scoreShard } from "../../scoring/score-shard.ts";
import { readScores } from "../../scoring/scores.ts";
import type { Shard } from "../../scoring/shards.ts";
import { firstRoundJobs } from "./population.ts";
import { espoSettingsOf } from "./settings.ts";

const MAX_CALLS_PER_WORKER = 32;
/** The most student calls to make one after another, so that the scoring ends before the diagnosis does. */
const MAX_SEQUENTIAL_CALLS = 4;
const ERRORS_PER_CALL = 20;

/**
 * Whether the cap covers, twice over, these rows, the diagnosis and the first proposals. Under a tight cap, scoring
 * early could spend the money that the proposals need.
 */
async function canAfford(run: Run, rows: number, errorCount: number): Promise<boolean> {
  const { task, costs } = await budgetInputsOf(run);
  const { cap } = await run.allowance("reflection");
  const ledger = await readLedger(run.ports.records, run.ref.runId);
  const questions = 1 + Math.ceil(errorCount / ERRORS_PER_CALL) + firstRoundJobs(espoSettingsOf(task), true).length;
  const expected = plus(
    times(costOfOneScore(task, costs), rows * task.optimizer.samples),
    times({ usd: costs.reflection, calls: 1 }, questions),
  );
  const needed = plus(times(expected, 2), { usd: costs.reflectionWorst, calls: 0 });
  return fitsWithin(needed, remainingBudget(cap, ledger, Object.values(ledger.leases)));
}

/** Rows that are not scored here are scored later, together with the first proposals. */
export async function scoreAhead(run: Run, errorCount: number): Promise<void> {
  const { concurrency, batch, reflection } = run.task;
  const callsPerWorker = Math.min(concurrency - 1, MAX_CALLS_PER_WORKER);
  const rows = Math.min(run.search.rows, callsPerWorker * MAX_SEQUENTIAL_CALLS);
  // These two providers may serve both models from one GPU, so calling them at the same time would save nothing.
  const mayShareGpu = reflection?.provider === "ollama" || reflection?.provider === "openai";
  if (batch || mayShareGpu || errorCount === 0 || rows === 0 || !(await canAfford(run, rows, errorCount))) return;

  const from = (await readScores(run, "validation", STARTING_CANDIDATE_ID, rows)).indexOf(undefined);
  if (from === -1) return;
  const shard: Shard = { split: "validation", candidates: [STARTING_CANDIDATE_ID], from, to: rows, callsPerWorker };
  await scoreShard(run, shard);
}
