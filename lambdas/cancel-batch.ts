import { InvokeCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { once } from "es-toolkit";
import type { RunRef } from "../src/run/ports.ts";
import type { StepName } from "../src/states/index.ts";
import { setting } from "./environment.ts";

const lambda = once(() => new LambdaClient({ maxAttempts: 8 }));

/** Only the function that calls models can read the API key. */
export async function windUpBatch(state: RunRef): Promise<void> {
  const Payload = JSON.stringify({ step: "WindUpBatch" satisfies StepName, state });
  const { FunctionError } = await lambda().send(
    new InvokeCommand({ FunctionName: setting("ESPO_MODELS_FUNCTION"), Payload }),
  );
  if (FunctionError) throw new Error(`The batch of run ${state.runId} could not be wound up.`);
}
