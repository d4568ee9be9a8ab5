/** Whether a trial or a full pass comes next. */
import { groupBy, maxBy, meanBy } from "es-toolkit";
import { type Size, TRIALS_TO_A_FULL_PASS } from "./settings.ts";
import type { Observation } from "./tpe.ts";

export interface Trial extends Observation {
  candidate: string;
  /** A full pass scores the starting prompt, or a candidate that earlier trials met, on all the rows. */
  kind: "trial" | "full-pass";
}

export type Move = { kind: "trial"; number: number } | { kind: "full-pass"; of: Trial } | { kind: "end" };

/** The best by its mean over minibatches, of those that have had no full pass. */
export function challengerOf(history: readonly Trial[]): Trial | undefined {
  const passed = new Set(history.flatMap(({ kind, candidate }) => (kind === "full-pass" ? [candidate] : [])));
  const waiting = history.filter(({ candidate }) => !passed.has(candidate));
  const groups = Object.values(groupBy(waiting, ({ candidate }) => candidate));
  return maxBy(groups, (trials) => meanBy(trials, ({ score }) => score))?.[0];
}

/** `history` starts with the starting prompt's full pass. */
export function nextMove(history: readonly Trial[], { trials, minibatches }: Size): Move {
  const done = history.filter(({ kind }) => kind === "trial").length;
  const due = history.at(-1)?.kind === "trial" && (done % TRIALS_TO_A_FULL_PASS === 0 || done === trials);
  const challenger = minibatches && due && challengerOf(history);
  if (challenger) return { kind: "full-pass", of: challenger };
  return done < trials ? { kind: "trial", number: done + 1 } : { kind: "end" };
}
