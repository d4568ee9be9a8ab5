/** One folder's turn in a night. It keeps its lane until its run has ended, which is what bounds the runs at once. */
import { z } from "zod";
import { hashOf } from "../../base/hash.ts";
import { findRegression } from "../../versions/regression.ts";
import { START_GRACE_MS } from "../attempts.ts";
import { findLock } from "../task-lock.ts";
import { isSuperseded, markServed } from "./nightly-run.ts";
import type { NightlyPorts } from "./ports.ts";
import { findScheduled } from "./scheduled-tasks.ts";

export const turnState = z.object({
  tick: z.number(),
  prefix: z.string(),
  beganAt: z.number().optional(),
  /** The second pass through intake, which starts the run that a fall asks for. */
  afterFall: z.boolean().default(false),
});

type TurnState = z.infer<typeof turnState>;

export type TurnMove = (TurnState & { more: true; waitSeconds: number }) | { more: false };

async function isRunning({ records, runs, now }: NightlyPorts, name: string): Promise<boolean> {
  const lock = await findLock(records, name);
  if (!lock) return false;
  const execution = await runs.describe(lock.attempt);
  return execution ? execution.status === "RUNNING" : now() - lock.lockedAt < START_GRACE_MS;
}

export async function runScheduledTask(ports: NightlyPorts, state: TurnState): Promise<TurnMove> {
  const { records, intakes } = ports;
  const { tick, prefix, afterFall, beganAt = ports.now() } = state;
  // Waits grow with the time waited, so that a week fits in an execution's history.
  const waitSeconds = Math.round(Math.min(300, Math.max(5, (ports.now() - beganAt) / 5000)));
  const wait: TurnMove = { ...state, beganAt, more: true, waitSeconds };
  if (await isSuperseded(records, tick)) return { more: false };

  // Step Functions starts a name once, however often the tick or this step is repeated.
  const name = `nightly-${tick}-${hashOf(prefix).slice(0, 16)}${afterFall ? "-after-fall" : ""}`;
  const intake = await intakes.describe(name);
  if (!intake) await intakes.start(name, { folder: prefix, tick: new Date(tick).toISOString() });
  if (!intake || intake.status === "RUNNING") return wait;
  // A refusal has sent its own notice.
  if (intake.status === "SUCCEEDED" || intake.error === "InputError") await markServed(ports, prefix, tick);

  const task = (await findScheduled(records, prefix))?.name;
  if (!task) return { more: false };
  if (await isRunning(ports, task)) return wait;
  const fell = !afterFall && ((await findRegression(records, task))?.at ?? 0) >= tick;
  return fell ? runScheduledTask(ports, { tick, prefix, afterFall: true }) : { more: false };
}
