/** Every Task state of the nightly workflow. */
import { z } from "zod";
import { closeNight, planNight } from "./nightly-run.ts";
import type { NightlyPorts } from "./ports.ts";
import { takeTurn, turnState } from "./run-scheduled-task.ts";

export const nightlyEvent = z.object({ step: z.enum(["PlanNight", "TakeTurn", "CloseNight"]), state: z.unknown() });

export type NightlyEvent = z.infer<typeof nightlyEvent>;

export function runNightlyStep({ step, state }: NightlyEvent, ports: NightlyPorts): Promise<object> {
  if (step === "PlanNight") return planNight(ports, state);
  if (step === "TakeTurn") return takeTurn(ports, turnState.parse(state));
  return closeNight(ports, turnState.pick({ tick: true }).parse(state).tick);
}
