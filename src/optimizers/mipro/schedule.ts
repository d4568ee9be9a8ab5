/** Decides whether MIPRO next runs a trial, runs a full pass, or stops. */
import { groupBy, maxBy, meanBy } from "es-toolkit";
import { type MiproSize, TRIALS_PER_FULL_PASS } from "./settings.ts";
import type { Observation } from "./tpe.ts";

export interface Trial extends Observation {
  candidate: string;
  /** A full pass scores the starting prompt, or a candidate from an earlier trial, on all of the search's rows. */
  kind: "trial" | "full-pass";
}

export type MiproAction = { kind: "trial"; number: number } | { kind: "full-pass"; of: Trial } | { kind: "end" };

/** Among the candidates that have had no full pass, finds the one with the best mean score over its minibatches. */
export function fullPassCandidateOf(history: readonly Trial[]): Trial | undefined {
  const fullyScored = new Set(history.flatMap(({ kind, candidate }) => (kind === "full-pass" ? [candidate] : [])));
  const waiting = history.filter(({ candidate }) => !fullyScored.has(candidate));
  const groups = Object.values(groupBy(waiting, ({ candidate }) => candidate));
  return maxBy(groups, (trials) => meanBy(trials, ({ score }) => score))?.[0];
}

/** `history` starts with the starting prompt's full pass. */
export function nextAction(history: readonly Trial[], { trials, minibatches }: MiproSize): MiproAction {
  const trialsDone = history.filter(({ kind }) => kind === "trial").length;
  const isFullPassDue =
    history.at(-1)?.kind === "trial" && (trialsDone % TRIALS_PER_FULL_PASS === 0 || trialsDone === trials);
  const challenger = minibatches && isFullPassDue && fullPassCandidateOf(history);
  if (challenger) return { kind: "full-pass", of: challenger };
  return trialsDone < trials ? { kind: "trial", number: trialsDone + 1 } : { kind: "end" };
}
