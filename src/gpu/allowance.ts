/** A rented GPU limits a run's calls twice: its money is not theirs to spend, and its time runs out. */
import { clamp } from "es-toolkit";
import { MINUTE_MS } from "../base/time.ts";
import { type BudgetFacts, capFor, type Purpose } from "../budget/caps.ts";
import { readLedger, usageOf } from "../budget/ledger.ts";
import { plus } from "../budget/usage.ts";
import { judgesOf } from "../metrics/metrics.ts";
import type { Allowance } from "../run/run.ts";
import { budgetFacts, type Run } from "../run/run.ts";
import { stepModelsOf } from "../task/models-of.ts";
import { hostedModels, isHosted } from "./host.ts";
import { gpuCommitmentUsd } from "./money.ts";
import { findRental, type Rental } from "./rentals.ts";

/** For the calls in flight to finish before the instance turns itself off. */
const LAST_CALLS_MS = MINUTE_MS;
const NO_END = Number.POSITIVE_INFINITY;

/** As with money, the search leaves twice what the test is expected to take, but keeps half for itself. */
function lastCall(purpose: Purpose, { task, rows }: BudgetFacts, rental: Rental, studentCalls: number, now: number) {
  if (!rental.launch || !rental.ready) return NO_END;
  const end = rental.launch.deadline - LAST_CALLS_MS;
  const models = stepModelsOf(task);
  const scorers = [...models, ...judgesOf(task.metric).map((judge) => judge.model)];
  if (!scorers.some(isHosted)) return purpose === "reflection" ? end : NO_END;
  if (purpose === "test" || purpose === "report" || rows.test === 0) return end;

  const usableMs = Math.max(0, end - rental.ready.at);
  // The time for each of the student's calls includes that of judging its reply.
  const calls = studentCalls - rental.ready.studentCalls;
  const callMs = calls > 0 ? (now - rental.ready.at) / calls : NO_END;
  const testMs = 2 * rows.test * task.optimizer.samples * models.length * callMs;
  return end - clamp(2 * testMs, usableMs / 5, usableMs / 2);
}

export async function allowanceFor(run: Run, purpose: Purpose): Promise<Allowance> {
  const { records, now } = run.ports;
  const facts = await budgetFacts(run);
  const rental = hostedModels(run).length > 0 && (await findRental(records, run.ref.attempt));
  if (!rental) return { cap: capFor(purpose, facts), until: NO_END };

  const ledger = await readLedger(records, run.ref.runId);
  const usd = gpuCommitmentUsd(ledger);
  const forModels = { ...facts, task: { ...facts.task, maxCostUsd: facts.task.maxCostUsd - usd } };
  return {
    cap: plus(capFor(purpose, forModels), { usd, calls: 0 }),
    until: lastCall(purpose, facts, rental, usageOf(ledger).student.calls, now()),
  };
}
