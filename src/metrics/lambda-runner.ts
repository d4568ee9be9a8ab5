import { InvokeCommand, type LambdaClient } from "@aws-sdk/client-lambda";
import { RunError } from "../base/errors.ts";
import { type CustomMetricRunner, customMetricName, MetricThrottled } from "./custom.ts";
import type { CustomSpec } from "./external.ts";

const THROTTLING_ERRORS = ["TooManyRequestsException", "ResourceNotReadyException", "EC2ThrottledException"];

/**
 * Runs custom metrics as Lambda functions. `allowed` maps names to ARNs, so a task can invoke only listed functions.
 */
export function lambdaRunner(client: Pick<LambdaClient, "send">, allowed: Record<string, string>): CustomMetricRunner {
  function arnOf(spec: CustomSpec): string {
    if (spec.name === "module") throw new RunError("The cloud never runs a metric module. Use metric.function.");
    const arn = Object.hasOwn(allowed, spec.function) ? allowed[spec.function] : undefined;
    if (arn !== undefined) return arn;
    throw new RunError(
      `The stack does not allow the metric function "${spec.function}" (it allows ${Object.keys(allowed).join(", ") || "none"}). ` +
        "Add it to the stack's metricFunctions, and deploy.",
    );
  }

  return {
    async preflight(spec, abortSignal) {
      const dryRun = new InvokeCommand({ FunctionName: arnOf(spec), InvocationType: "DryRun" });
      await client.send(dryRun, { abortSignal }).catch(({ name }: Error) => {
        // Ignore other errors: they may be temporary, and the real calls are retried.
        if (name !== "AccessDeniedException" && name !== "ResourceNotFoundException") return;
        throw new RunError(
          `The metric function "${customMetricName(spec)}" cannot be invoked (${name}). Check the stack's metricFunctions.`,
        );
      });
    },

    async call(spec, input, signal) {
      const command = new InvokeCommand({ FunctionName: arnOf(spec), Payload: JSON.stringify(input) });
      const timeout = AbortSignal.timeout(Math.ceil(spec.timeoutSeconds * 1000));
      const { FunctionError, Payload } = await client
        .send(command, { abortSignal: AbortSignal.any([signal, timeout]) })
        .catch(({ name }: Error) => {
          if (THROTTLING_ERRORS.includes(name)) throw new MetricThrottled(`Lambda kept answering ${name}`);
          throw new Error(
            timeout.aborted ? `it did not finish in ${spec.timeoutSeconds} s` : `invoking it gave ${name}`,
          );
        });
      // Leave out the function's message: it may quote the row, and a run's error is logged and emailed.
      if (FunctionError) throw new Error("it threw or timed out (see its log)");
      try {
        return JSON.parse(Payload?.transformToString() || "null");
      } catch {
        throw new Error("it did not return JSON");
      }
    },
  };
}
