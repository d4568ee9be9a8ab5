/** Routes each Task state of the intake workflow to its handler. Intake turns an uploaded folder into a run. */
import { z } from "zod";
import { admitTask } from "./admit.ts";
import { pollFolder } from "./poll.ts";
import type { IntakePorts } from "./ports.ts";
import { register } from "./register.ts";
import { giveUp } from "./rejection.ts";
import { type IntakeAction, intakeState } from "./state.ts";

export const intakeEvent = z.object({
  handler: z.enum(["Register", "Poll", "Admit", "GiveUp"]),
  execution: z.string(),
  state: z.unknown(),
});

export type IntakeEvent = z.infer<typeof intakeEvent>;

const failedState = z.object({ failure: z.unknown() });

export function runIntakeState({ handler, execution, state }: IntakeEvent, ports: IntakePorts): Promise<IntakeAction> {
  if (handler === "Register") return register(ports, state, execution);
  if (handler === "GiveUp") return giveUp(ports, intakeState.parse(state), execution, failedState.parse(state).failure);
  return (handler === "Poll" ? pollFolder : admitTask)(ports, intakeState.parse(state), execution);
}
