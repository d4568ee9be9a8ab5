/** Quick questions to the gateway. The workflow does the waiting between them. */
import { attempt, uniq } from "es-toolkit";
import { z } from "zod";
import { type ModelSpec, TransientModelError, UnusableModel } from "../models/model.ts";
import type { Gateway, GatewayRequest } from "../run/gateway-protocol.ts";

const PROBE_MS = 8000;
/** Waiting mends none of these. */
const NEVER_PULLED = /file does not exist|invalid model name|newer version of Ollama|manifest: 40[0134]\b/i;

const pullError = z.object({ error: z.string() });

async function ask(gateway: Gateway, request: GatewayRequest) {
  try {
    return await gateway(request);
  } catch (error) {
    if (error instanceof TransientModelError) return undefined;
    throw error;
  }
}

/** Lambda frees the network interface of a function that has been idle for 14 days. A call starts to restore it. */
export async function isAwake(gateway: Gateway): Promise<boolean> {
  return (await ask(gateway, { operation: "wake" })) !== undefined;
}

/** The instance pulls on its own and has no way to report. Starting the same pull shows whether it can succeed. */
async function pullProblem(gateway: Gateway, address: string, model: string): Promise<string | undefined> {
  const body = JSON.stringify({ model });
  const reply = await ask(gateway, { operation: "pull", address, body, timeoutMs: PROBE_MS });
  const [, last] = attempt((): unknown => JSON.parse(reply?.body.trim().split("\n").at(-1) ?? ""));
  return pullError.safeParse(last).data?.error.replace(/\s+/g, " ").trim().slice(0, 200);
}

/** What the instance still lacks, or nothing once it has every model. */
export async function stillMissing(gateway: Gateway, address: string, specs: ModelSpec[]): Promise<string | undefined> {
  let missing: string | undefined;
  for (const model of uniq(specs.map((spec) => spec.model))) {
    const body = JSON.stringify({ model });
    const shown = await ask(gateway, { operation: "show", address, body, timeoutMs: PROBE_MS });
    if (!shown) return "Ollama has not started";
    if (shown.status === 200) continue;
    const problem = await pullProblem(gateway, address, model);
    if (problem && NEVER_PULLED.test(problem)) {
      throw new UnusableModel(`Ollama cannot pull "${model}" (${problem}). Check its name and tag on ollama.com.`);
    }
    missing ??= `${model} has not been pulled${problem ? ` (${problem})` : ""}`;
  }
  return missing;
}
