/** Routes each Task state of the intake workflow to its handler. Intake turns an uploaded folder into a run. */
import { z } from "zod";
import { admit } from "./admit.ts";
import { poll } from "./poll.ts";
import type { IntakePorts } from "./ports.ts";
import { giveUp } from "./refusal.ts";
import { register } from "./register.ts";
import { intakeState, type Move } from "./state.ts";

export const intakeEvent = z.object({
  handler: z.enum(["Register", "Poll", "Admit", "GiveUp"]),
  execution: z.string(),
  state: z.unknown(),
});

export type IntakeEvent = z.infer<typeof intakeEvent>;

const failedState = z.object({ failure: z.unknown() });

export function runIntakeState({ handler, execution, state }: IntakeEvent, ports: IntakePorts): Promise<Move> {
  if (handler === "Register") return register(ports, state, execution);
  if (handler === "GiveUp") return giveUp(ports, intakeState.parse(state), execution, failedState.parse(state).failure);
  return (handler === "Poll" ? poll : admit)(ports, intakeState.parse(state), execution);
}
