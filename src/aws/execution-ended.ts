/** Handles Step Functions' status event, which reports aborts, timeouts, and failures that no Catch handles. */

import { z } from "zod";
import { stateEvent } from "../states/index.ts";
import { closeAttempt } from "./attempts.ts";
import { cancelBatchInCloud } from "./batches.ts";
import type { CloudPorts } from "./ports.ts";

export const EARLY_ENDINGS = ["FAILED", "TIMED_OUT", "ABORTED"] as const;

const optionalText = z.string().nullish();

export const statusEvent = z.object({
  detail: z.object({
    executionArn: z.string(),
    status: z.string(),
    input: optionalText,
    error: optionalText,
    cause: optionalText,
  }),
});

const runRef = stateEvent.shape.state.pick({ runId: true, attempt: true });

export async function executionEnded(ports: CloudPorts, { detail }: z.infer<typeof statusEvent>): Promise<void> {
  const [machine, name] = detail.executionArn.split(":").slice(6);
  // Ignore a Distributed Map's children. Their ARNs contain "machine/label", and their input names the parent's run.
  if (machine?.includes("/") || !EARLY_ENDINGS.some((status) => status === detail.status)) return;
  const ref = runRef.safeParse(JSON.parse(detail.input ?? "null")).data;
  if (!ref) return;
  // AWS documents no `cause` in the event. DescribeExecution returns one, but its status may lag behind the event.
  const described = await ports.runs.describe(ref.attempt);
  const running = described?.status === "RUNNING";
  // If a user copies an execution's input into a new execution, stopping the copy must not end the original.
  if (running && ref.attempt !== name) return;
  await closeAttempt(ports, ref, running ? detail : (described ?? detail));
  await cancelBatchInCloud(ports, ref);
}
