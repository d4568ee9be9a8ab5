/** The starting prompt's validation scores depend on nothing, so the student can give them while reflection diagnoses. */
import { oneScore } from "../../budget/judging.ts";
import { readLedger, roomLeft } from "../../budget/ledger.ts";
import { fits, plus, times } from "../../budget/usage.ts";
import { BASELINE } from "../../run/candidate.ts";
import { budgetFacts, type Run } from "../../run/run.ts";
import { scoreShard } from "../../scoring/score-shard.ts";
import { readScores } from "../../scoring/scores.ts";
import type { Shard } from "../../scoring/shards.ts";
import { seedJobs } from "./population.ts";
import { espoSettingsOf } from "./settings.ts";

const MAX_SLOTS = 32;
/** Few enough to end before the diagnosis does. */
const MAX_TURNS = 4;
const ERRORS_IN_A_CALL = 20;

/** Under a tight cap, money spent early would be missing for the first proposals. */
async function hasRoom(run: Run, rows: number, errors: number): Promise<boolean> {
  const { task, costs } = await budgetFacts(run);
  const { cap } = await run.allowance("reflection");
  const ledger = await readLedger(run.ports.records, run.ref.runId);
  const questions = 1 + Math.ceil(errors / ERRORS_IN_A_CALL) + seedJobs(espoSettingsOf(task), true).length;
  const expected = plus(
    times(oneScore(task, costs), rows * task.optimizer.samples),
    times({ usd: costs.reflection, calls: 1 }, questions),
  );
  const needed = plus(times(expected, 2), { usd: costs.reflectionWorst, calls: 0 });
  return fits(needed, roomLeft(cap, ledger, Object.values(ledger.leases)));
}

/** Whatever this leaves is scored with the first proposals. */
export async function scoreAhead(run: Run, errors: number): Promise<void> {
  const { concurrency, batch, reflection } = run.task;
  const callsPerWorker = Math.min(concurrency - 1, MAX_SLOTS);
  const rows = Math.min(run.search.rows, callsPerWorker * MAX_TURNS);
  // Other providers may serve both models from one GPU, where neither would gain.
  const apart = reflection?.provider === "anthropic" || reflection?.provider === "bedrock";
  if (batch || !apart || errors === 0 || rows === 0 || !(await hasRoom(run, rows, errors))) return;

  const from = (await readScores(run, "validation", BASELINE, rows)).indexOf(undefined);
  if (from === -1) return;
  const shard: Shard = { split: "validation", candidates: [BASELINE], from, to: rows, callsPerWorker };
  await scoreShard(run, shard);
}
