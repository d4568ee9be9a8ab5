/** From pinned versions to a started run. */
import { omit } from "es-toolkit";
import { InputError } from "../../base/errors.ts";
import { hashOf } from "../../base/hash.ts";
import type { RunRef } from "../../base/run-ref.ts";
import { leaseFromMonth } from "../../budget/month.ts";
import { planRun } from "../../lifecycle/create-run.ts";
import { findRun, isFinished, type RunRecord, statusKey } from "../../run/status.ts";
import { updateRecord } from "../../store/update.ts";
import { printable, refuse } from "../../task/problems.ts";
import { lockTask } from "../attempts.ts";
import { refuseLowPrices } from "../price-floor.ts";
import { describeShortfall, excessesOf, lowered } from "../task-limits.ts";
import { unlock } from "../task-lock.ts";
import { type Admission, runAdmission, type Written } from "./admission.ts";
import { chooseForTick, chooseForUpload } from "./choose-run.ts";
import { loadUpload } from "./download.ts";
import { claimName, findOwner, leave, markHandled } from "./folders.ts";
import { readPinned } from "./listing.ts";
import type { IntakePorts } from "./ports.ts";
import { clearErrors, refuseTask } from "./refusal.ts";
import { type IntakeState, isSubmission, type Move, skip, waitLonger } from "./state.ts";

async function prepare(ports: IntakePorts, state: IntakeState): Promise<Written> {
  const asked = await loadUpload(ports, state, await readPinned(ports.records, state.seen));
  refuseLowPrices(asked);
  const excesses = excessesOf(asked.task, ports.limits);
  const notes = [...asked.notes, ...excesses.map(({ note }) => note)];
  const owner = isSubmission(state.prefix) && (await findOwner(ports.records, asked.task.name));
  if (owner) notes.push(`This run shares its name, and so its task's history, with ${printable(owner)}.`);
  const loaded = { ...asked, task: lowered(asked.task, excesses), notes };

  const { runId } = await planRun(ports.records, loaded).catch((error: unknown) => {
    const cap = excesses.find(({ setting }) => setting === "maxCostUsd");
    if (!cap || !(error instanceof InputError)) throw error;
    const fix = "Only a new deployment can raise that.";
    throw new InputError([...error.problems, { file: "espo.yaml", cause: cap.note, fix }]);
  });
  if (!isSubmission(state.prefix)) await claimName(ports, state.prefix, loaded.task.name);
  return { loaded, runId };
}

/** True once the run is under way or has finished. False while it must wait for its task or for money. */
async function launch(ports: IntakePorts, admission: Admission, ref: RunRef): Promise<boolean> {
  const { records, limits } = ports;
  const { name, capUsd } = admission;
  const status = async () => (await findRun(records, ref.runId))?.status;
  if (isFinished(await status()) || (await ports.runs.describe(ref.attempt))) return true;

  const holder = await lockTask(ports, name, ref);
  if (holder.attempt !== ref.attempt) {
    if (holder.runId !== ref.runId) return false;
    // The holder may be about to start, or may just have failed.
    return (await status()) === "running" && (await ports.runs.describe(holder.attempt)) !== undefined;
  }
  // The last holder may have finished this very run meanwhile.
  if (isFinished(await status())) {
    await unlock(records, name, ref.attempt);
    return true;
  }
  const claim = { ...ref, capUsd, monthlyUsd: limits.maxMonthlyCostUsd };
  const shortfall = await leaseFromMonth(records, claim, ports.now());
  if (shortfall) {
    await unlock(records, name, ref.attempt);
    if (shortfall.worthWaiting) return false;
    const { cause, fix } = describeShortfall(shortfall, limits);
    refuse({ file: "espo.yaml" }, cause, fix);
  }

  await admission.freeze(ports.now());
  // Whoever follows a resumed run must not take its last ending for this one's.
  await updateRecord<RunRecord>(records, statusKey(ref.runId), (run) =>
    run && run.attempt !== ref.attempt && !isFinished(run.status)
      ? { ...omit(run, ["error", "endedAt"]), status: "running", attempt: ref.attempt }
      : undefined,
  );
  await ports.runs.start(ref.attempt, ref);
  return true;
}

function choose(ports: IntakePorts, state: IntakeState, written: Written) {
  if (isSubmission(state.prefix)) return runAdmission(ports, written);
  return (state.nightly ? chooseForTick : chooseForUpload)(ports, state, written);
}

export async function admit(ports: IntakePorts, state: IntakeState, execution: string): Promise<Move> {
  try {
    const admission = await choose(ports, state, await prepare(ports, state));
    await clearErrors(ports, state.prefix);
    if (typeof admission === "string") {
      await markHandled(ports, state);
      return await leave(ports, state, execution, skip(admission));
    }
    const { name, runId, capUsd } = admission;
    // The same for a step that runs twice, and new for any other admission.
    const attempt = `${name}-${runId}-${hashOf([execution, state.looks]).slice(0, 10)}`;
    if (!(await launch(ports, admission, { runId, attempt }))) {
      return waitLonger({ ...state, queued: { name, runId, capUsd } }, ports.now());
    }
    await markHandled(ports, state, runId);
    return await leave(ports, state, execution, { next: "done", outcome: { runId, name } });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return refuseTask(ports, state, execution, error);
  }
}
