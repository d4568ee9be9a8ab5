import { once } from "es-toolkit";
import { hashOf } from "../base/hash.ts";
import { withDeadline } from "./deadline.ts";
import { type Env, type ModelSpec, type OllamaFetch, type Provider, UnusableModel } from "./model.ts";
import type { Client, Models } from "./port.ts";

export interface ConnectOptions {
  /** The only source of endpoints and keys: `process.env` is read only for an AWS profile or role. */
  env: Env;
  /** Takes the place of ANTHROPIC_API_KEY. Asked on first use, and again only if it failed. */
  anthropicKey?: () => Promise<string>;
  /** Takes the place of OPENAI_API_KEY, likewise. */
  openAiKey?: () => Promise<string>;
  /** Why a model may not be used here, if it may not. */
  refusalOf?: (spec: ModelSpec) => string | undefined;
  /** Takes the place of HTTP requests to OLLAMA_HOST. */
  ollamaFetch?: OllamaFetch;
}

/** A provider's code is loaded, and its variables are read, only when one of its models is used. */
export function connectModels({ env, anthropicKey, openAiKey, ollamaFetch, refusalOf }: ConnectOptions): Models {
  const clients: Record<Provider, () => Promise<Client>> = {
    anthropic: once(async () => (await import("./claude/client.ts")).claudeClient(env, anthropicKey)),
    ollama: once(async () => (await import("./ollama/client.ts")).ollamaClient(env, ollamaFetch)),
    bedrock: once(async () => (await import("./bedrock/client.ts")).bedrockClient(env)),
    openai: once(async () => (await import("./openai/client.ts")).openAiClient(env, openAiKey)),
  };
  const clientFor = (spec: ModelSpec) => {
    const refusal = refusalOf?.(spec);
    if (refusal) throw new UnusableModel(refusal);
    return clients[spec.provider]();
  };
  // A hash, as an address may hold a secret. A run's own GPU pulls its models by name, so it needs none.
  const idOf = (address = "") => hashOf(address.trim().replace(/\/+$/, ""));
  const servers: Partial<Record<Provider, string>> = {
    openai: idOf(env.OPENAI_BASE_URL),
    ollama: ollamaFetch ? undefined : idOf(env.OLLAMA_HOST),
  };
  return {
    serverOf: (spec) => servers[spec.provider],
    batches: async () => (await clients.anthropic()).batches,
    async send(request, options) {
      const client = await clientFor(request.spec);
      const started = performance.now();
      const answer = await withDeadline(request.spec, options, "send", (call) => client.send(request, call));
      return { ...answer, latencyMs: Math.round(performance.now() - started) };
    },
    async preflight(spec, options) {
      const client = await clientFor(spec);
      return withDeadline(spec, options, "preflight", (call) => client.preflight(spec, call));
    },
  };
}
