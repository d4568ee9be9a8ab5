/** Routes each Task state of the nightly workflow to its handler. */
import { z } from "zod";
import { closeNightlyRun, planNightlyRun } from "./nightly-run.ts";
import type { NightlyPorts } from "./ports.ts";
import { runScheduledTask, scheduledTaskState } from "./run-scheduled-task.ts";

export const nightlyEvent = z.object({
  handler: z.enum(["PlanNightlyRun", "RunScheduledTask", "CloseNightlyRun"]),
  state: z.unknown(),
});

export type NightlyEvent = z.infer<typeof nightlyEvent>;

export function runNightlyState({ handler, state }: NightlyEvent, ports: NightlyPorts): Promise<object> {
  if (handler === "PlanNightlyRun") return planNightlyRun(ports, state);
  if (handler === "RunScheduledTask") return runScheduledTask(ports, scheduledTaskState.parse(state));
  return closeNightlyRun(ports, scheduledTaskState.pick({ tick: true }).parse(state).tick);
}
