import { z } from "zod";
import { endRentalOfAttempt, sweepGpus } from "../src/gpu/release.ts";
import { stores } from "./environment.ts";
import { instancesOf } from "./gpu-port.ts";
import { eventHandler, logger } from "./middleware.ts";
import { ollamaSettings } from "./ollama-transport.ts";

const reaperEvent = z.discriminatedUnion("detail-type", [
  z.object({ "detail-type": z.literal("Scheduled Event") }),
  z.object({
    "detail-type": z.literal("Step Functions Execution Status Change"),
    detail: z.object({ name: z.string(), status: z.enum(["SUCCEEDED", "FAILED", "TIMED_OUT", "ABORTED"]) }),
  }),
]);

/** Terminates GPU instances that a workflow left running. Invoked when an execution ends, and on a schedule. */
export const handler = eventHandler(reaperEvent, async (event) => {
  const settings = ollamaSettings();
  if (settings.kind !== "ec2") return;
  const instances = instancesOf(settings);
  const ports = { ...stores(), now: Date.now };
  if ("detail" in event) {
    logger.appendKeys({ attempt: event.detail.name });
    await endRentalOfAttempt(ports, instances, event.detail.name);
  } else logger.appendKeys({ terminated: await sweepGpus(ports, instances) });
});
