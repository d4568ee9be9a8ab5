/** What becomes of a run's winner. */

import { count } from "../base/format.ts";
import type { Verdict } from "../statistics/paired-test.ts";
import type { Stores } from "../store/ports.ts";
import { isDuplicate } from "../task/prompt-text.ts";
import type { Task } from "../task/task.ts";
import { type CurrentVersion, needVersion, updateCurrentVersion, withCurrent } from "./current-version.ts";
import type { VersionState } from "./starting-point.ts";
import { addEvidence, addVersion, definitionOf, listVersions, sameDefinition, versionPrompt } from "./versions.ts";

export interface Promotion {
  /** `proposed`: the winner is a version that a person may promote. `none`: the run has nothing to offer. */
  outcome: "promoted" | "proposed" | "none";
  /** The winner's version, where it has one. */
  version: number | null;
  /** The current version when the run ended. */
  current: number;
  /** Why `promote: auto` left a proposal for a person to decide, or that its test is out of date. */
  held: string | null;
}

export interface PromotionInput {
  runId: string;
  at: string;
  task: Task;
  standing: VersionState;
  verdict: Verdict;
  baseline: { prompt: string; testScore: number | null };
  winner: { prompt: string; testScore: number | null };
  testRows: number;
  mustPassFailed: string[];
}

export const isWorthUsing = (verdict: Verdict): boolean => ["better", "shorter", "untested"].includes(verdict);

const changedSince = (standing: VersionState, head: CurrentVersion): string | undefined =>
  head.changes.length === standing.changes ? undefined : "The current version changed while the run was going.";

async function reasonToHold(
  { records }: Stores,
  contest: PromotionInput,
  head: CurrentVersion,
): Promise<string | undefined> {
  const { task, verdict, baseline, winner, mustPassFailed, standing } = contest;
  const changed = changedSince(standing, head);
  if (changed) return changed;
  if (verdict !== "better") return `The verdict is "${verdict}", and only "better" promotes.`;
  if (mustPassFailed.length > 0) return `It does not pass ${count(mustPassFailed.length, "mustPass row")}.`;
  if (!sameDefinition(await needVersion(records, task.name, head.current), definitionOf(task, baseline.prompt))) {
    return "The student, its settings or the shape of the request differ from the current version's, and the test did not compare that change.";
  }
  for (const version of head.rolledBack) {
    if (isDuplicate(winner.prompt, [versionPrompt(await needVersion(records, task.name, version))]))
      return "This prompt was rolled back before.";
  }
  return undefined;
}

/** Returns the winner's version, where it has or deserves one. */
async function recordVersions({ records }: Stores, contest: PromotionInput): Promise<number | undefined> {
  const { task, runId, at, verdict, baseline, winner, testRows, mustPassFailed } = contest;
  if (isWorthUsing(verdict)) {
    await addVersion(records, task.name, { ...definitionOf(task, winner.prompt), origin: "run", runId, createdAt: at });
  }
  const versions = await listVersions(records, task.name);
  const [baselineVersion, winnerVersion] = [baseline, winner].map(
    ({ prompt }) => versions.find((version) => sameDefinition(version, definitionOf(task, prompt)))?.version,
  );
  const measured = { runId, at, testRows };
  if (baselineVersion !== undefined) {
    await addEvidence(records, task.name, {
      ...measured,
      version: baselineVersion,
      testScore: baseline.testScore,
      verdict: null,
      mustPassFailed: [],
    });
  }
  if (winnerVersion !== undefined) {
    await addEvidence(records, task.name, {
      ...measured,
      version: winnerVersion,
      testScore: winner.testScore,
      verdict,
      mustPassFailed,
    });
  }
  return winnerVersion;
}

/** Safe to repeat: a promotion that this run has made is found among the head's changes. */
export async function decidePromotion(stores: Stores, contest: PromotionInput): Promise<Promotion> {
  const { task, runId, at, verdict } = contest;
  const version = await recordVersions(stores, contest);
  const offered = isWorthUsing(verdict) ? version : undefined;
  const promotedHere = (head: CurrentVersion) =>
    head.changes.some((change) => change.action === "auto-promote" && change.runId === runId);

  let held: string | undefined;
  const head = await updateCurrentVersion(stores, task.name, async (head) => {
    held = undefined;
    if (!head || offered === undefined || promotedHere(head)) return undefined;
    if (task.promote !== "auto") {
      // A person, too, must hear that the winner was tested against a version that has since been replaced.
      held = changedSince(contest.standing, head);
      return undefined;
    }
    held = await reasonToHold(stores, contest, head);
    return held ? undefined : withCurrent(head, { action: "auto-promote", version: offered, at, runId });
  });

  const proposal = offered === undefined ? "none" : "proposed";
  return {
    outcome: head && promotedHere(head) ? "promoted" : proposal,
    version: version ?? null,
    current: head?.current ?? 1,
    held: held ?? null,
  };
}
