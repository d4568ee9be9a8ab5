/** Checks whether the gateway and the instance's models are ready. The workflow waits between checks. */
import { attempt, uniq } from "es-toolkit";
import { z } from "zod";
import { type ModelSpec, TransientModelError, UnusableModel } from "../models/model.ts";
import type { Gateway, GatewayRequest } from "../run/gateway-protocol.ts";

const PROBE_TIMEOUT_MS = 8000;
/** Pull errors that waiting cannot fix. */
const PERMANENT_PULL_ERROR = /file does not exist|invalid model name|newer version of Ollama|manifest: 40[0134]\b/i;

const pullError = z.object({ error: z.string() });

/** Returns undefined after a transient error. */
async function tryGateway(gateway: Gateway, request: GatewayRequest) {
  try {
    return await gateway(request);
  } catch (error) {
    if (error instanceof TransientModelError) return undefined;
    throw error;
  }
}

/**
 * Whether the gateway can be invoked. Lambda removes the network interface of a function that is idle for 14 days, and
 * this call makes Lambda start to restore it.
 */
export async function isGatewayAwake(gateway: Gateway): Promise<boolean> {
  return (await tryGateway(gateway, { operation: "wake" })) !== undefined;
}

/**
 * Asks Ollama to pull the model, and returns the error, if any. The instance pulls it too, but cannot report errors.
 */
async function pullProblem(gateway: Gateway, address: string, model: string): Promise<string | undefined> {
  const body = JSON.stringify({ model });
  const reply = await tryGateway(gateway, { operation: "pull", address, body, timeoutMs: PROBE_TIMEOUT_MS });
  const [, lastLine] = attempt((): unknown => JSON.parse(reply?.body.trim().split("\n").at(-1) ?? ""));
  return pullError.safeParse(lastLine).data?.error.replace(/\s+/g, " ").trim().slice(0, 200);
}

/** Describes what is not ready yet, or returns undefined once the instance has every model. */
export async function describeMissing(
  gateway: Gateway,
  address: string,
  specs: ModelSpec[],
): Promise<string | undefined> {
  let missing: string | undefined;
  for (const model of uniq(specs.map((spec) => spec.model))) {
    const body = JSON.stringify({ model });
    const reply = await tryGateway(gateway, { operation: "show", address, body, timeoutMs: PROBE_TIMEOUT_MS });
    if (!reply) return "Ollama has not started";
    if (reply.status === 200) continue;
    const problem = await pullProblem(gateway, address, model);
    if (problem && PERMANENT_PULL_ERROR.test(problem)) {
      throw new UnusableModel(`Ollama cannot pull "${model}" (${problem}). Check its name and tag on ollama.com.`);
    }
    missing ??= `${model} has not been pulled${problem ? ` (${problem})` : ""}`;
  }
  return missing;
}
