/** Why a run had little to do, or did less than it was asked. A run never ends in a silent "no improvement". */
import { countBy } from "es-toolkit";
import { count } from "../base/format.ts";
import type { FinishedResult } from "./result.ts";

export interface Shortfalls {
  searchCapped: boolean;
  testRowsAvailable: number;
  /** The optimizer is one that makes no diagnosis. */
  undiagnosed?: boolean;
}

type Facts = Pick<FinishedResult, "diagnosis" | "candidates" | "refused" | "rows">;

function diagnosisNotes(
  { diagnosis: { coverage, suspectLabels } }: Facts,
  { searchCapped }: Shortfalls,
): (string | false)[] {
  const { errors, diagnosed, clipped, unplaced, chunks } = coverage;
  return [
    errors === 0 &&
      !searchCapped &&
      "The starting prompt made no error on the training rows, so the run only tried to shorten it. Harder rows would give it more to do.",
    errors > 0 &&
      errors < 3 &&
      `The starting prompt made only ${count(errors, "training error")}, which leaves little to diagnose. More or harder rows would help.`,
    diagnosed < errors && `${diagnosed} of ${count(errors, "training error")} were diagnosed.`,
    chunks > 1 && `The ${diagnosed} errors were diagnosed in ${chunks} chunks, and the patterns merged.`,
    clipped > 0 && `${count(clipped, "long error")} reached the diagnosis with the middle left out.`,
    unplaced > 0 && `The reflection model gave no pattern for ${unplaced} of ${count(diagnosed, "error")}.`,
    suspectLabels.length > 0 &&
      `The diagnosis doubts the label of ${suspectLabels.map((suspect) => suspect.row).join(", ")}.`,
  ];
}

function refusalNote({ candidates, refused }: Facts, { undiagnosed }: Shortfalls): string | false {
  if (refused.length === 0) return false;
  const reasons = Object.entries(countBy(refused, (refusal) => refusal.kind))
    .map(([kind, n]) => `${kind}: ${n}`)
    .join(", ");
  // Only in ESPO does every proposal that passes the screen become a candidate.
  return candidates.length === 1 && !undiagnosed
    ? `Every proposal was refused (${reasons}), so nothing competed with the starting prompt. A stronger reflection model may do better.`
    : `${count(refused.length, "proposal was", "proposals were")} refused before scoring (${reasons}).`;
}

export function runNotes(facts: Facts, shortfalls: Shortfalls): string[] {
  const unscored = facts.candidates.filter((candidate) => candidate.validationScore === null).length;
  return [
    ...(shortfalls.undiagnosed ? [] : diagnosisNotes(facts, shortfalls)),
    refusalNote(facts, shortfalls),
    shortfalls.searchCapped &&
      `The search stopped early, to stay within the cap${unscored > 0 ? `, and dropped ${count(unscored, "prompt")} that it had not fully scored` : ""}.`,
    facts.rows.test < shortfalls.testRowsAvailable &&
      `The cap paid for ${facts.rows.test} of the ${shortfalls.testRowsAvailable} test rows, chosen by the seed.`,
  ].filter((note) => note !== false);
}
