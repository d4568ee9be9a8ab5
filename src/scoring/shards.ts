import { clamp, range, sumBy } from "es-toolkit";
import { z } from "zod";
import type { Run } from "../run/run.ts";
import { ROW_SETS } from "../task/task.ts";
import type { Wave } from "./evaluations.ts";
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
  slots: z.int().min(1),
});

export type Shard = z.infer<typeof shardSchema>;

/** A Lambda is billed for waiting, so each one waits for several calls. */
const SLOTS_IN_A_LANE = 8;
const TURNS_IN_A_SHARD = 4;
const FEWEST_PAIRS_IN_A_SHARD = 32;

/** Lanes of equal width, as many as use the task's concurrency best without passing it. */
export function lanesFor({ task: { concurrency, student }, ports }: Run): { lanes: number; slots: number } {
  // Ollama reuses the start of the last prompt that it read, so its calls come from one lane, a prompt at a time.
  const maxWorkers = student.provider === "ollama" ? 1 : ports.maxWorkers;
  const lanes = clamp(Math.ceil(concurrency / SLOTS_IN_A_LANE), 1, maxWorkers);
  return { lanes, slots: Math.floor(concurrency / lanes) };
}

/** Rows that some candidates have yet to be scored on. One shard could hold them all. */
interface Stretch {
  team: string[];
  rows: number[];
}

/**
 * A turn is one call in each of a lane's slots. A Map gives the next shard to the lane that is free first, so a shard
 * is cut short where that lane would otherwise go on after the others have ended.
 */
export function cutEvenly(stretches: readonly Stretch[], lanes: number, slots: number): Stretch[] {
  const turnsOf = ({ team, rows }: Stretch) => Math.ceil((team.length * rows.length) / slots);
  const mostTurns = Math.max(TURNS_IN_A_SHARD, Math.ceil(FEWEST_PAIRS_IN_A_SHARD / slots));
  const share = Math.ceil(sumBy(stretches, turnsOf) / lanes);
  const loads = new Array<number>(lanes).fill(0);
  const pieces: Stretch[] = [];
  for (const { team, rows } of stretches) {
    for (let at = 0; at < rows.length; ) {
      const load = Math.min(...loads);
      const size = Math.max(1, Math.floor((clamp(share - load, 1, mostTurns) * slots) / team.length));
      const piece = { team, rows: rows.slice(at, at + size) };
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
export async function missingShards(run: Run, { split, candidates, rows, only, forReport }: Wave): Promise<Shard[]> {
  const { lanes, slots } = lanesFor(run);
  // At the cap, the search wants whole candidates and the test wants whole pairs.
  const teams = split === "test" ? [candidates] : candidates.map((candidate) => [candidate]);
  const stretches = await Promise.all(
    teams.map(async (team) => {
      const scores = await Promise.all(team.map((candidate) => readScores(run, split, candidate, rows)));
      const missing = (only ?? range(rows)).filter((row) => scores.some((list) => list[row] === undefined));
      return (only ? [missing] : unbroken(missing)).map((some) => ({ team, rows: some }));
    }),
  );
  return cutEvenly(stretches.flat(), lanes, slots).map(({ team, rows: some }) => ({
    split,
    candidates: team,
    from: Math.min(...some),
    to: Math.max(...some) + 1,
    ...(only && { only: some, forReport }),
    slots,
  }));
}
