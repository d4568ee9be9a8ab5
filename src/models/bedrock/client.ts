import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk";
import { readAnswer, requestBody, SDK_OPTIONS } from "../claude/messages.ts";
import { type CallOptions, type Env, ModelError, type ModelRequest } from "../model.ts";
import { checkKeyText, plainAddress } from "../network.ts";
import type { Client } from "../port.ts";
import { textsOf } from "../quote.ts";
import { promptForJson } from "../reply-schema.ts";
import { bedrockFailure, RejectedBody, SchemaNotServed } from "./errors.ts";

const ADDRESS_VARIABLES = [
  "ANTHROPIC_BEDROCK_BASE_URL",
  "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
  "AWS_ENDPOINT_URL",
] as const;

export function bedrockClient(env: Env): Client {
  const sdk = connect(env);
  const keys = [sdk.apiKey ?? "", sdk.awsSecretKey ?? "", sdk.awsSessionToken ?? ""];
  const withoutSchemas = new Set<string>();

  function invoke(request: ModelRequest, { signal, timeoutMs }: CallOptions) {
    return sdk.messages.create(requestBody(request), { signal, timeout: timeoutMs }).catch((error) => {
      const { spec, messages } = request;
      const secrets = [...keys, ...textsOf(request)];
      const billable = messages.length > 0;
      throw bedrockFailure(error, { spec, region: sdk.awsRegion, baseUrl: sdk.baseURL, secrets, billable });
    });
  }

  return {
    async send(request, options) {
      const { spec, schema } = request;
      const ask = async (asked: ModelRequest) => readAnswer(await invoke(asked, options), spec, ADDRESS_VARIABLES[0]);
      if (!schema || !spec.mayDrop?.includes("schema")) return ask(request);
      if (withoutSchemas.has(spec.model)) return promptForJson(request, ask);
      // Bedrock serves structured output for some Claude models only, and which ones has changed over time.
      return ask(request).catch((error: unknown) => {
        if (!(error instanceof SchemaNotServed)) throw error;
        withoutSchemas.add(spec.model);
        return promptForJson(request, ask);
      });
    },
    /** There is no Models API. A call with no message costs nothing, and is turned down for that only after the rest. */
    async preflight(spec, options) {
      await invoke({ spec, messages: [], sample: 0 }, options).catch((error: unknown) => {
        if (!(error instanceof RejectedBody)) throw error;
      });
      return [];
    },
  };
}

function connect(env: Env): AnthropicBedrock {
  // The SDK would fall back to us-east-1, whatever the profile says, and so send rows where nobody asked.
  const awsRegion = (env.AWS_REGION || env.AWS_DEFAULT_REGION || "").trim();
  if (!/^[a-z]+(-[a-z]+)+-\d+$/.test(awsRegion)) {
    throw new ModelError("Bedrock needs a region. Set AWS_REGION to one such as us-east-1.");
  }
  const variable = ADDRESS_VARIABLES.find((name) => env[name]?.trim());
  const baseURL = variable
    ? plainAddress(variable, env[variable]?.trim() ?? "", "https://host[:port]")
    : `https://bedrock-runtime.${awsRegion}.amazonaws.com`;
  const apiKey = env.AWS_BEARER_TOKEN_BEDROCK?.trim() || null;
  checkKeyText(apiKey ?? "", "AWS_BEARER_TOKEN_BEDROCK", "Correct it, or unset it.");

  const options = { ...SDK_OPTIONS, awsRegion, baseURL, apiKey };
  if (apiKey) return new AnthropicBedrock({ ...options, defaultHeaders: { Authorization: `Bearer ${apiKey}` } });
  const { AWS_ACCESS_KEY_ID: awsAccessKey, AWS_SECRET_ACCESS_KEY: awsSecretKey, AWS_SESSION_TOKEN: token } = env;
  return awsAccessKey && awsSecretKey
    ? new AnthropicBedrock({ ...options, awsAccessKey, awsSecretKey, awsSessionToken: token || null })
    : new AnthropicBedrock(options);
}
