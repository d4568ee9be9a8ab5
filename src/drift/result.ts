/** The shape of a drift check's result.json, and its finding in words. */
import { count, percent, points } from "../base/format.ts";
import type { ResultUsage } from "../results/result.ts";
import type { FinishedStatus } from "../run/status.ts";
import { inGroups } from "../statistics/groups.ts";

export const DRIFT_CHECK = "drift-check";

export interface Drift {
  /** The version that was scored. */
  version: number;
  /** The number of rows compared with the reference. With no comparison, the number that this check scored. */
  rows: number;
  /** How many groups those rows form. Absent if every row stands alone. */
  groups?: number;
  /** The run or first check that has the reference scores. */
  referenceRunId: string | null;
  referenceScore: number | null;
  score: number | null;
  /** The one-sided p-value: the probability that an unchanged model would score at least this badly. */
  p: number | null;
}

export interface DriftFinding {
  /**
   * `fallen` is a new regression, and `still-fallen` is a regression that was already reported. `untested` means that
   * the run reached its cap before enough rows were scored.
   */
  verdict: "steady" | "fallen" | "still-fallen" | "reference-set" | "untested";
  drift: Drift;
}

export interface DriftCheckResult extends DriftFinding {
  formatVersion: number;
  kind: typeof DRIFT_CHECK;
  runId: string;
  name: string;
  status: FinishedStatus;
  student: string;
  usage: ResultUsage;
  notes: string[];
}

export function driftSentence({ version, rows, groups, referenceScore, score, p }: Drift): string {
  if (score === null) return `The cap paid for too few rows to check version ${version}. Raise maxCostUsd or maxCalls.`;
  const scores = `Version ${version} scores ${percent(score)} on ${count(rows, "row")}${inGroups(groups)}`;
  if (referenceScore === null || p === null) return `${scores}. Later checks are compared with this one.`;
  return `${scores}, against a reference of ${percent(referenceScore)} (${points(score - referenceScore)} points, p = ${p.toPrecision(2)}).`;
}
