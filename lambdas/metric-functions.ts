import { LambdaClient } from "@aws-sdk/client-lambda";
import { once } from "es-toolkit";
import { z } from "zod";
import { lambdaRunner } from "../src/metrics/lambda-runner.ts";

/** Invokes the users' metric Lambdas. The SDK's retries are off, because the calling handler does the retrying. */
export const metricFunctions = once(() =>
  lambdaRunner(
    new LambdaClient({ maxAttempts: 1 }),
    z.record(z.string(), z.string()).parse(JSON.parse(process.env.ESPO_METRIC_FUNCTIONS ?? "{}")),
  ),
);
