/** Every Task state of the intake workflow. */
import { z } from "zod";
import { admit } from "./admit.ts";
import { look } from "./poll.ts";
import type { IntakePorts } from "./ports.ts";
import { giveUp } from "./refusal.ts";
import { register } from "./register.ts";
import { intakeState, type Move } from "./state.ts";

export const intakeEvent = z.object({
  step: z.enum(["Register", "Look", "Admit", "GiveUp"]),
  execution: z.string(),
  state: z.unknown(),
});

export type IntakeEvent = z.infer<typeof intakeEvent>;

const caught = z.object({ failure: z.unknown() });

export function runIntakeStep({ step, execution, state }: IntakeEvent, ports: IntakePorts): Promise<Move> {
  if (step === "Register") return register(ports, state, execution);
  if (step === "GiveUp") return giveUp(ports, intakeState.parse(state), execution, caught.parse(state).failure);
  return (step === "Look" ? look : admit)(ports, intakeState.parse(state), execution);
}
