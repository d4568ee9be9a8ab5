/** Sends one scheduled folder through intake. The worker waits until the run ends, which limits concurrent runs. */
import { z } from "zod";
import { hashOf } from "../../base/hash.ts";
import { findRegression } from "../../versions/regression.ts";
import { START_GRACE_MS } from "../attempts.ts";
import { findLock } from "../task-lock.ts";
import { isSuperseded, markProcessed } from "./nightly-run.ts";
import type { NightlyPorts } from "./ports.ts";
import { findScheduled } from "./scheduled-tasks.ts";

export const scheduledTaskState = z.object({
  /** The time of the nightly trigger, in epoch milliseconds. */
  tick: z.number(),
  prefix: z.string(),
  beganAt: z.number().optional(),
  /** True on the second pass through intake, which starts a new run after a drift check found a regression. */
  afterFall: z.boolean().default(false),
});

type ScheduledTaskState = z.infer<typeof scheduledTaskState>;

export type ScheduledTaskAction = (ScheduledTaskState & { more: true; waitSeconds: number }) | { more: false };

async function isRunning({ records, runs, now }: NightlyPorts, name: string): Promise<boolean> {
  const lock = await findLock(records, name);
  if (!lock) return false;
  const execution = await runs.describe(lock.attempt);
  return execution ? execution.status === "RUNNING" : now() - lock.lockedAt < START_GRACE_MS;
}

export async function runScheduledTask(ports: NightlyPorts, state: ScheduledTaskState): Promise<ScheduledTaskAction> {
  const { records, intakes } = ports;
  const { tick, prefix, afterFall, beganAt = ports.now() } = state;
  // The wait grows with the time already waited, so that a week of polling fits in an execution's history.
  const waitSeconds = Math.round(Math.min(300, Math.max(5, (ports.now() - beganAt) / 5000)));
  const wait: ScheduledTaskAction = { ...state, beganAt, more: true, waitSeconds };
  if (await isSuperseded(records, tick)) return { more: false };

  // Step Functions starts only one execution per name, so a repeated trigger or handler starts nothing twice.
  const name = `nightly-${tick}-${hashOf(prefix).slice(0, 16)}${afterFall ? "-after-fall" : ""}`;
  const intake = await intakes.describe(name);
  if (!intake) await intakes.start(name, { folder: prefix, tick: new Date(tick).toISOString() });
  if (!intake || intake.status === "RUNNING") return wait;
  // An invalid task counts as processed, because intake has already sent a notice about it.
  if (intake.status === "SUCCEEDED" || intake.error === "InputError") await markProcessed(ports, prefix, tick);

  const taskName = (await findScheduled(records, prefix))?.name;
  if (!taskName) return { more: false };
  if (await isRunning(ports, taskName)) return wait;
  const regressed = !afterFall && ((await findRegression(records, taskName))?.at ?? 0) >= tick;
  return regressed ? runScheduledTask(ports, { tick, prefix, afterFall: true }) : { more: false };
}
