/** Step Functions' status event: the only word of an abort, a time-out, or a failure that no Catch sees. */

import { z } from "zod";
import { stateEvent } from "../states/index.ts";
import { closeAttempt } from "./attempts.ts";
import { windUpInCloud } from "./batches.ts";
import type { CloudPorts } from "./ports.ts";

export const EARLY_ENDINGS = ["FAILED", "TIMED_OUT", "ABORTED"] as const;

const text = z.string().nullish();

export const statusEvent = z.object({
  detail: z.object({ executionArn: z.string(), status: z.string(), input: text, error: text, cause: text }),
});

const runRef = stateEvent.shape.state.pick({ runId: true, attempt: true });

export async function executionEnded(ports: CloudPorts, { detail }: z.infer<typeof statusEvent>): Promise<void> {
  const [machine, name] = detail.executionArn.split(":").slice(6);
  // A Distributed Map's child is an execution of "machine/label", and has its parent's run in its input.
  if (machine?.includes("/") || !EARLY_ENDINGS.some((status) => status === detail.status)) return;
  const ref = runRef.safeParse(JSON.parse(detail.input ?? "null")).data;
  if (!ref) return;
  // The documented event has no cause. The description has one, but may lag behind the event.
  const described = await ports.runs.describe(ref.attempt);
  const running = described?.status === "RUNNING";
  // Whoever copies an execution's input into a new execution does not end the first by stopping the second.
  if (running && ref.attempt !== name) return;
  await closeAttempt(ports, ref, running ? detail : (described ?? detail));
  await windUpInCloud(ports, ref);
}
