import Anthropic, { type ClientOptions } from "@anthropic-ai/sdk";
import { type Env, ModelError } from "../model.ts";
import { checkKeyText, memoizeSuccess, plainAddress } from "../network.ts";
import type { Client } from "../port.ts";
import { textsOf } from "../quote.ts";
import { claudeBatches } from "./batches.ts";
import { claudeFailure, KEY_FIX } from "./errors.ts";
import { readAnswer, requestBody, SDK_OPTIONS } from "./messages.ts";
import { checkClaudeModel } from "./preflight.ts";

export function claudeClient(env: Env, readKey = async () => env.ANTHROPIC_API_KEY ?? ""): Client {
  const connect = memoizeSuccess(async () => new Anthropic(sdkOptions(env, (await readKey()).trim())));
  return {
    batches: claudeBatches(connect),
    async send(request, { signal, timeoutMs }) {
      const sdk = await connect();
      const secrets = [sdk.apiKey ?? "", ...textsOf(request)];
      const body = await sdk.messages.create(requestBody(request), { signal, timeout: timeoutMs }).catch((error) => {
        throw claudeFailure(error, { spec: request.spec, baseUrl: sdk.baseURL, secrets, billable: true });
      });
      return readAnswer(body, request.spec, "ANTHROPIC_BASE_URL");
    },
    async preflight(spec, { signal, timeoutMs }) {
      const sdk = await connect();
      const info = await sdk.models.retrieve(spec.model, {}, { signal, timeout: timeoutMs }).catch((error) => {
        throw claudeFailure(error, { spec, baseUrl: sdk.baseURL, secrets: [sdk.apiKey ?? ""], billable: false });
      });
      return checkClaudeModel(spec, info);
    },
  };
}

/** Sets every option that the SDK would otherwise read from `process.env`. */
function sdkOptions(env: Env, apiKey: string): ClientOptions {
  if (apiKey === "") throw new ModelError(`There is no Anthropic API key. ${KEY_FIX}`);
  checkKeyText(apiKey, "The Anthropic API key", KEY_FIX);
  // Some other clients expect /v1 in this variable. Remove it, because the SDK adds /v1 itself.
  const address = env.ANTHROPIC_BASE_URL?.trim().replace(/\/v1\/?$/, "") || "https://api.anthropic.com";
  const baseURL = plainAddress("ANTHROPIC_BASE_URL", address, "https://host[:port]");
  return { ...SDK_OPTIONS, apiKey, baseURL, defaultHeaders: { Authorization: `Bearer ${apiKey}` } };
}
