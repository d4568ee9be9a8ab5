import { onTestFinished } from "vitest";
import { connectModels } from "../../src/models/connect.ts";
import type { ModelRequest } from "../../src/models/model.ts";
import { type ModelSettings, resolveModel } from "../../src/models/settings.ts";
import { type Respond, startModelServer } from "../support/model-server.ts";

export const CLAUDE = "anthropic/claude-haiku-5-5";
export const OLLAMA = "ollama/gemma3:12b";
export const BEDROCK = "bedrock/eu.anthropic.claude-haiku-5-5";
export const openAi = (model = "small", settings = {}) => ({
  model: `openai/${model}`,
  price: { input: 1, output: 4 },
  ...settings,
});
export const SYSTEM = "Name the team that should take the ticket.";
export const TICKET = "Card 4242 4242 4242 4242 was charged twice, writes ana@example.com";

export function specOf(settings: ModelSettings, role = "student") {
  const resolved = resolveModel(settings, role);
  if ("cause" in resolved) throw new Error(resolved.cause);
  return resolved.spec;
}

export function requestOf(settings: ModelSettings, changes: Partial<ModelRequest> = {}): ModelRequest {
  return {
    spec: specOf(settings),
    system: SYSTEM,
    messages: [{ role: "user", content: TICKET }],
    sample: 0,
    ...changes,
  };
}

export const call = (changes = {}) => ({ signal: new AbortController().signal, timeoutMs: 300_000, ...changes });

/** Returns the error that the promise rejects with. */
export const failureOf = (promise: Promise<unknown>) =>
  promise.then(
    (value) => Promise.reject(new Error(`Expected a failure, got ${JSON.stringify(value)}`)),
    (error) => error,
  );

/** The real clients, pointed at a server that lasts for one test. */
export async function serve(respond: Respond = () => "billing", env = {}) {
  const server = await startModelServer(respond);
  onTestFinished(server.close);
  const models = connectModels({ env: { ...server.env, ...server.awsEnv, ...env } });
  return {
    server,
    models,
    send: (settings: ModelSettings, changes = {}) => models.send(requestOf(settings, changes), call()),
    preflight: (settings: ModelSettings) => models.preflight(specOf(settings), call()),
  };
}
