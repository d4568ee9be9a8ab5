import { findShortfall, resettleMonth } from "../../budget/month.ts";
import { unlockIfEnded } from "../attempts.ts";
import { unscheduleTask } from "../nightly/scheduled-tasks.ts";
import { findLock } from "../task-lock.ts";
import { finishOrPollAgain, isHandled } from "./folders.ts";
import { isUploading, listFolder, pinListing } from "./listing.ts";
import type { IntakePorts } from "./ports.ts";
import { type IntakeAction, type IntakeState, isSubmission, isUpload, skipIntake, waitLonger } from "./state.ts";

/** Whether a queued run must keep waiting. Asks Step Functions directly, so a lost status event causes no delay. */
async function mustWait(ports: IntakePorts, { queued }: IntakeState): Promise<boolean> {
  if (!queued) return false;
  const lock = await findLock(ports.records, queued.name);
  if (lock) return lock.runId !== queued.runId && !(await unlockIfEnded(ports, lock));
  await resettleMonth(ports.records, ports.now());
  const claim = { ...queued, monthlyUsd: ports.limits.maxMonthlyCostUsd };
  return (await findShortfall(ports.records, claim, ports.now()))?.worthWaiting ?? false;
}

/** The Poll handler: waits until the folder stops changing and its run can start, then pins the folder's listing. */
export async function pollFolder(ports: IntakePorts, previous: IntakeState, execution: string): Promise<IntakeAction> {
  const { prefix } = previous;
  const listing = await listFolder(ports.uploads, prefix);
  const state = { ...previous, seen: listing.fingerprint, polls: previous.polls + 1 };

  if (!isSubmission(prefix)) {
    const unqueued = { ...state, queued: undefined };
    if (isUpload(state) && (await isHandled(ports.records, state)))
      return finishOrPollAgain(ports, state, execution, skipIntake("Nothing has changed."));
    if (state.seen !== previous.seen) return { ...unqueued, next: "wait", waitSeconds: ports.quietSeconds };
    if (await isUploading(ports, prefix, listing)) return waitLonger(unqueued, ports.now());
    if (listing.objects.length === 0) {
      await unscheduleTask(ports.records, prefix, state.requestedAt);
      return finishOrPollAgain(ports, state, execution, skipIntake("The folder is empty."));
    }
  }
  if (await mustWait(ports, state)) return waitLonger(state, ports.now());
  await pinListing(ports, listing);
  return { ...state, next: "admit" };
}
