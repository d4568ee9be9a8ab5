/** What subscribers are told. It holds no row, no prompt and no error message, which could quote either. */

import { dollars } from "../base/format.ts";
import { type Drift, driftSentence } from "../drift/result.ts";
import type { RunStatus } from "../run/status.ts";
import type { Promotion } from "../versions/promotion.ts";

export const CHANNELS = ["topic", "bus"] as const;
export type Channel = (typeof CHANNELS)[number];

export const EVENT_SOURCE = "espo";

export interface Notice {
  formatVersion: number;
  /** The same on a notice that is delivered twice. */
  id: string;
  name: string;
  kind: "run" | "drift-check";
  status: Exclude<RunStatus, "created" | "running"> | "refused";
  runId: string | null;
  attempt: string | null;
  verdict: string | null;
  /** Of a finished run. `command` promotes its proposal. */
  promotion: (Promotion & { command: string | null }) | null;
  /** Of a drift check that has its finding. */
  drift: Drift | null;
  costUsd: number;
  /** The most that calls with no reply, and a GPU that has not yet ended, can add to `costUsd`. */
  unconfirmedUsd: number;
  /** The error's name. */
  error: string | null;
  /** The run's result.json, or a refused task's errors. */
  location: string;
}

const KINDS: Record<Notice["status"], { detailType: string; verb: string }> = {
  completed: { detailType: "Run Finished", verb: "finished" },
  budget_exhausted: { detailType: "Run Finished", verb: "reached its cap" },
  failed: { detailType: "Run Failed", verb: "failed" },
  stopped: { detailType: "Run Stopped", verb: "was stopped" },
  refused: { detailType: "Task Refused", verb: "was refused" },
};

function kindOf({ kind, status, verdict }: Notice): { detailType: string; verb: string } {
  if (kind === "run") return KINDS[status];
  if (verdict === "fallen") return { detailType: "Drift Detected", verb: "has drifted" };
  return { detailType: "Drift Check Incomplete", verb: `drift check ${KINDS[status].verb}` };
}

export const detailTypeOf = (notice: Notice): string => kindOf(notice).detailType;

/** SNS takes one line of under 100 characters. A task's name is ASCII, and at most 48. */
export function subjectOf(notice: Notice): string {
  const { name, verdict, promotion } = notice;
  const outcome = promotion && promotion.outcome !== "none" ? `, ${promotion.outcome}` : "";
  return `espo: ${name} ${kindOf(notice).verb}${verdict ? ` (${verdict}${outcome})` : ""}`;
}

function promotionText({ outcome, version, current, held, command }: NonNullable<Notice["promotion"]>): string {
  if (outcome === "promoted") return `Version ${version} was promoted.`;
  const proposal = command && `Version ${version} is proposed.`;
  return [proposal, held, `Version ${current} stays current.`].filter(Boolean).join(" ");
}

export function textOf(notice: Notice): string {
  const { runId, verdict, promotion, drift, error, costUsd, unconfirmedUsd, location } = notice;
  const facts = {
    Run: runId,
    Verdict: verdict,
    Drift: drift && driftSentence(drift),
    Promotion: promotion && promotionText(promotion),
    "To promote it": promotion?.command,
    Error: error,
    Cost: dollars(costUsd) + (unconfirmedUsd > 0 ? `, and up to ${dollars(unconfirmedUsd)} more` : ""),
    Details: location,
  };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? [`${label}: ${value}`] : []));
  return [subjectOf(notice), "", ...lines].join("\n");
}
