import { LambdaClient } from "@aws-sdk/client-lambda";
import { once } from "es-toolkit";
import { z } from "zod";
import { lambdaRunner } from "../src/metrics/lambda-runner.ts";

/** The step is the one layer that retries. */
export const metricFunctions = once(() =>
  lambdaRunner(
    new LambdaClient({ maxAttempts: 1 }),
    z.record(z.string(), z.string()).parse(JSON.parse(process.env.ESPO_METRIC_FUNCTIONS ?? "{}")),
  ),
);
