/** Which of a wave's requests go into its next batch. */
import { chunk, range } from "es-toolkit";
import { judgeCallsPerScore } from "../budget/judging.ts";
import { type Amount, fits, NOTHING, plus } from "../budget/usage.ts";
import { findReply } from "../calls/stored-replies.ts";
import type { Row } from "../metrics/row.ts";
import { BATCH_PRICE } from "../models/batches.ts";
import { worstCaseCost } from "../models/cost.ts";
import type { ModelRequest } from "../models/model.ts";
import { requestKey } from "../models/request-key.ts";
import type { EvaluationPlan } from "../run/evaluation-plan.ts";
import { budgetFacts, type Run } from "../run/run.ts";
import { candidateById } from "../scoring/candidates.ts";
import { studentOf } from "../scoring/program-student.ts";
import { missingShards } from "../scoring/shards.ts";
import { readScorable } from "../scoring/tested-prompts.ts";
import { stepsOf } from "../task/program.ts";
import type { BatchItem } from "./batch-records.ts";

/** The API takes 100,000 requests and 256 MB. These are what one step can send, and then store, with ease. */
const MAX_ITEMS = 5000;
const MAX_BYTES = 32e6;
const LOOKUPS_AT_ONCE = 32;

export type PendingRequest = BatchItem & { request: ModelRequest };

interface Job {
  prompt: string;
  row: Row;
  sample: number;
}

/** In the order in which the shards will score them, so that money which runs out leaves whole candidates. */
async function jobsOf(run: Run, wave: EvaluationPlan): Promise<Job[]> {
  const [shards, rows, candidates] = await Promise.all([
    missingShards(run, wave),
    run.rows(wave.split),
    readScorable(run),
  ]);
  return shards.flatMap(({ candidates: ids, from, to, only }) =>
    (only ?? range(from, to))
      .flatMap((place) => rows[place] ?? [])
      .flatMap((row) =>
        ids.flatMap((id) =>
          range(run.task.optimizer.samples).map((sample) => ({
            prompt: candidateById(candidates, id).prompt,
            row,
            sample,
          })),
        ),
      ),
  );
}

/** The first of the job's requests that has no stored reply. */
async function firstMissing(
  run: Run,
  { prompt, row, sample }: Job,
  reuseMs: number,
): Promise<PendingRequest | undefined> {
  let wanted: PendingRequest | undefined;
  let step = 0;
  const ask = async (request: ModelRequest) => {
    const key = requestKey(request);
    const stored = await findReply(run, key, reuseMs);
    if (!stored) {
      wanted = { key, step, worstUsd: BATCH_PRICE * worstCaseCost(request), request };
      throw new Error("The program can go no further yet.");
    }
    step++;
    return stored.reply;
  };
  await studentOf(run.task)({ prompt, row, sample, isProposal: false }, ask).catch((error) => {
    if (!wanted) throw error;
  });
  return wanted;
}

/** As many as `room` holds at their worst, beside what it is expected to cost to finish and to judge their rows. */
export async function pendingRequests(
  run: Run,
  wave: EvaluationPlan,
  { room, reuseMs, givenUp }: { room: Amount; reuseMs: number; givenUp: ReadonlySet<string> },
): Promise<PendingRequest[]> {
  const { task, costs } = await budgetFacts(run);
  const steps = stepsOf(task).length;
  const judging = { usd: costs.judge ?? 0, calls: judgeCallsPerScore(task) };
  const chosen = new Map<string, PendingRequest>();
  let needed = NOTHING;
  let bytes = 0;

  for (const jobs of chunk(await jobsOf(run, wave), LOOKUPS_AT_ONCE)) {
    run.ports.signal.throwIfAborted();
    for (const wanted of await Promise.all(jobs.map((job) => firstMissing(run, job, reuseMs)))) {
      needed = plus(needed, judging);
      if (!wanted || givenUp.has(wanted.key) || chosen.has(wanted.key)) continue;
      const later = steps - 1 - wanted.step;
      const laterUsd = (BATCH_PRICE * costs.student * later) / steps;
      needed = plus(needed, { usd: wanted.worstUsd + laterUsd, calls: 1 + later });
      bytes += Buffer.byteLength(JSON.stringify(wanted.request));
      if (!fits(needed, room) || chosen.size === MAX_ITEMS || bytes > MAX_BYTES) return [...chosen.values()];
      chosen.set(wanted.key, wanted);
    }
  }
  return [...chosen.values()];
}
