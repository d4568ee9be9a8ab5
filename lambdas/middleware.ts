import { Logger } from "@aws-lambda-powertools/logger";
import middy from "@middy/core";
import type { Context } from "aws-lambda";
import type { z } from "zod";

/** Log only ids, counts and error names. An event or an error message may contain a row, a prompt or an API key. */
export const logger = new Logger({ serviceName: "espo" });

/** Time kept before the Lambda's timeout, to store the last replies and settle a lease. */
const SHUTDOWN_MARGIN_MS = 20_000;

export interface Invocation {
  /** When the work must have stopped, in epoch milliseconds. */
  deadline: number;
}

function logOutcome(): middy.MiddlewareObj<unknown, unknown, Error, Context> {
  // Sharing this variable is safe, because a Lambda instance handles one invocation at a time.
  let startedAt = 0;
  const duration = () => ({ durationMs: Date.now() - startedAt });
  return {
    before(request) {
      startedAt = Date.now();
      logger.resetKeys();
      logger.addContext(request.context);
    },
    after: () => logger.info("Done", duration()),
    onError(request) {
      const { name = "Error", stack = "" } = request.error ?? {};
      const frames = stack.split("\n").filter((line) => /^ {4}at .*:\d+:\d+\)?$/.test(line));
      logger[name === "OutOfTime" ? "info" : "error"]("Ended early", { ...duration(), errorName: name, frames });
    },
  };
}

/** A handler that validates its event and logs how it ended. `work` adds the run's id with `logger.appendKeys`. */
export function eventHandler<T>(schema: z.ZodType<T>, work: (event: T, invocation: Invocation) => Promise<unknown>) {
  return middy<unknown, unknown>({ timeoutEarlyInMillis: 0 })
    .use(logOutcome())
    .handler((event, context) => {
      const remainingMs = context.getRemainingTimeInMillis();
      return work(schema.parse(event), {
        deadline: Date.now() + remainingMs - Math.min(SHUTDOWN_MARGIN_MS, remainingMs / 4),
      });
    });
}
