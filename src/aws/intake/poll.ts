import { findShortfall, resettleMonth } from "../../budget/month.ts";
import { freeIfEnded } from "../attempts.ts";
import { unschedule } from "../nightly/scheduled-tasks.ts";
import { findLock } from "../task-lock.ts";
import { isHandled, leave } from "./folders.ts";
import { isUploading, listFolder, pin } from "./listing.ts";
import type { IntakePorts } from "./ports.ts";
import { type IntakeState, isSubmission, isUpload, type Move, skip, waitLonger } from "./state.ts";

/** Whether a queued run must keep waiting. Asks Step Functions directly, so a lost status event causes no delay. */
async function mustWait(ports: IntakePorts, { queued }: IntakeState): Promise<boolean> {
  if (!queued) return false;
  const lock = await findLock(ports.records, queued.name);
  if (lock) return lock.runId !== queued.runId && !(await freeIfEnded(ports, lock));
  await resettleMonth(ports.records, ports.now());
  const claim = { ...queued, monthlyUsd: ports.limits.maxMonthlyCostUsd };
  return (await findShortfall(ports.records, claim, ports.now()))?.worthWaiting ?? false;
}

/** The Poll handler: waits until the folder stops changing and its run can start, then pins the folder's listing. */
export async function poll(ports: IntakePorts, previous: IntakeState, execution: string): Promise<Move> {
  const { prefix } = previous;
  const listing = await listFolder(ports.uploads, prefix);
  const state = { ...previous, seen: listing.fingerprint, looks: previous.looks + 1 };

  if (!isSubmission(prefix)) {
    const unqueued = { ...state, queued: undefined };
    if (isUpload(state) && (await isHandled(ports.records, state)))
      return leave(ports, state, execution, skip("Nothing has changed."));
    if (state.seen !== previous.seen) return { ...unqueued, next: "wait", waitSeconds: ports.quietSeconds };
    if (await isUploading(ports, prefix, listing)) return waitLonger(unqueued, ports.now());
    if (listing.objects.length === 0) {
      await unschedule(ports.records, prefix, state.requestedAt);
      return leave(ports, state, execution, skip("The folder is empty."));
    }
  }
  if (await mustWait(ports, state)) return waitLonger(state, ports.now());
  await pin(ports, listing);
  return { ...state, next: "admit" };
}
