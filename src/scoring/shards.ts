import { clamp, range, sumBy } from "es-toolkit";
import { z } from "zod";
import type { EvaluationPlan } from "../run/evaluation-plan.ts";
import type { Run } from "../run/run.ts";
import { ROW_SETS } from "../task/task.ts";
import { readScores } from "./scores.ts";

/** Some candidates on the rows from `from` up to, and not including, `to`. */
export const shardSchema = z.object({
  split: z.enum(ROW_SETS),
  candidates: z.array(z.string()).min(1),
  from: z.int().min(0),
  to: z.int().min(1),
  /** Of those rows, just these. */
  only: z.array(z.int().min(0)).optional(),
  forReport: z.boolean().optional(),
  /** How many calls its worker makes at once. */
  callsPerWorker: z.int().min(1),
});

export type Shard = z.infer<typeof shardSchema>;

/** A Lambda is billed for waiting, so each one waits for several calls. */
const SLOTS_IN_A_LANE = 8;
const TURNS_IN_A_SHARD = 4;
const MIN_PAIRS_IN_A_SHARD = 32;

/** Lanes of equal width, as many as use the task's concurrency best without passing it. */
export function workersFor({ task: { concurrency, student }, ports }: Run): {
  workers: number;
  callsPerWorker: number;
} {
  // Ollama reuses the start of the last prompt that it read, so its calls come from one lane, a prompt at a time.
  const maxWorkers = student.provider === "ollama" ? 1 : ports.maxWorkers;
  const workers = clamp(Math.ceil(concurrency / SLOTS_IN_A_LANE), 1, maxWorkers);
  return { workers, callsPerWorker: Math.floor(concurrency / workers) };
}

/** Rows that some candidates have yet to be scored on. One shard could hold them all. */
interface RowRange {
  candidateIds: string[];
  rows: number[];
}

/**
 * A turn is one call in each of a lane's callsPerWorker. A Map gives the next shard to the lane that is free first, so a shard
 * is cut short where that lane would otherwise go on after the others have ended.
 */
export function cutEvenly(stretches: readonly RowRange[], workers: number, callsPerWorker: number): RowRange[] {
  const turnsOf = ({ candidateIds, rows }: RowRange) => Math.ceil((candidateIds.length * rows.length) / callsPerWorker);
  const mostTurns = Math.max(TURNS_IN_A_SHARD, Math.ceil(MIN_PAIRS_IN_A_SHARD / callsPerWorker));
  const share = Math.ceil(sumBy(stretches, turnsOf) / workers);
  const loads = new Array<number>(workers).fill(0);
  const pieces: RowRange[] = [];
  for (const { candidateIds, rows } of stretches) {
    for (let at = 0; at < rows.length; ) {
      const load = Math.min(...loads);
      const size = Math.max(1, Math.floor((clamp(share - load, 1, mostTurns) * callsPerWorker) / candidateIds.length));
      const piece = { candidateIds, rows: rows.slice(at, at + size) };
      loads[loads.indexOf(load)] = load + turnsOf(piece);
      pieces.push(piece);
      at += size;
    }
  }
  return pieces;
}

function unbroken(rows: readonly number[]): number[][] {
  const starts = range(rows.length).filter((at) => rows[at - 1] !== (rows[at] as number) - 1);
  return starts.map((start, next) => rows.slice(start, starts[next + 1]));
}

/** Shards for whatever the wave has not scored yet, so planning again after a crash finds only the rest. */
export async function missingShards(
  run: Run,
  { split, candidates, rows, only, forReport }: EvaluationPlan,
): Promise<Shard[]> {
  const { workers, callsPerWorker } = workersFor(run);
  // At the cap, the search wants whole candidates and the test wants whole pairs.
  const groups = split === "test" ? [candidates] : candidates.map((candidate) => [candidate]);
  const stretches = await Promise.all(
    groups.map(async (candidateIds) => {
      const scores = await Promise.all(candidateIds.map((candidate) => readScores(run, split, candidate, rows)));
      const missing = (only ?? range(rows)).filter((row) => scores.some((list) => list[row] === undefined));
      return (only ? [missing] : unbroken(missing)).map((some) => ({ candidateIds, rows: some }));
    }),
  );
  return cutEvenly(stretches.flat(), workers, callsPerWorker).map(({ candidateIds, rows: some }) => ({
    split,
    candidates: candidateIds,
    from: Math.min(...some),
    to: Math.max(...some) + 1,
    ...(only && { only: some, forReport }),
    callsPerWorker,
  }));
}
