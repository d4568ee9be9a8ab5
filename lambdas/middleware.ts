import { Logger } from "@aws-lambda-powertools/logger";
import middy from "@middy/core";
import type { Context } from "aws-lambda";
import type { z } from "zod";

/** Log ids, counts and names of errors only. An event or an error's message may hold a row, a prompt or a key. */
export const logger = new Logger({ serviceName: "espo" });

/** Long enough to store the last replies and settle a lease. */
const WIND_DOWN_MS = 20_000;

export interface Invocation {
  /** When the work must have stopped, in epoch milliseconds. */
  deadline: number;
}

function logOutcome(): middy.MiddlewareObj<unknown, unknown, Error, Context> {
  // A function has one invocation at a time.
  let began = 0;
  const took = () => ({ durationMs: Date.now() - began });
  return {
    before(request) {
      began = Date.now();
      logger.resetKeys();
      logger.addContext(request.context);
    },
    after: () => logger.info("Done", took()),
    onError(request) {
      const { name = "Error", stack = "" } = request.error ?? {};
      const frames = stack.split("\n").filter((line) => /^ {4}at .*:\d+:\d+\)?$/.test(line));
      logger[name === "OutOfTime" ? "info" : "error"]("Ended early", { ...took(), errorName: name, frames });
    },
  };
}

/** A handler that validates its event and logs how it ended. `work` adds the run's id with `logger.appendKeys`. */
export function eventHandler<T>(schema: z.ZodType<T>, work: (event: T, invocation: Invocation) => Promise<unknown>) {
  return middy<unknown, unknown>({ timeoutEarlyInMillis: 0 })
    .use(logOutcome())
    .handler((event, context) => {
      const leftMs = context.getRemainingTimeInMillis();
      return work(schema.parse(event), { deadline: Date.now() + leftMs - Math.min(WIND_DOWN_MS, leftMs / 4) });
    });
}
