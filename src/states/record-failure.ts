import { z } from "zod";
import { endEarly } from "../lifecycle/ending.ts";
import type { StateHandler } from "../run/state-handler.ts";

const caughtErrorSchema = z.object({ Error: z.string().default("Error"), Cause: z.string().default("") });

/** A Lambda's error arrives as JSON with a stack trace. Step Functions' own errors arrive as text. */
export function describeFailure(failure: unknown): { name: string; message: string } {
  const { Error: name, Cause } = caughtErrorSchema.parse(failure);
  try {
    return { name, message: z.object({ errorMessage: z.string() }).parse(JSON.parse(Cause)).errorMessage };
  } catch {
    return { name, message: Cause || name };
  }
}

export const recordFailure: StateHandler = async ({ ports, ref }, { item }) => {
  const error = describeFailure(item);
  await endEarly(ports, ref, { status: "failed", error }, ports.now());
  await ports.lifecycle?.ended(ref);
  return { error };
};
