import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk";
import { claudeRequestBody, readClaudeReply, SDK_OPTIONS } from "../claude/messages.ts";
import { type CallOptions, type Env, ModelError, type ModelRequest } from "../model.ts";
import { checkKeyCharacters, parseBaseUrl } from "../network.ts";
import type { ProviderClient } from "../port.ts";
import { requestTexts } from "../quote.ts";
import { promptForJson } from "../reply-schema.ts";
import { BEDROCK_ADDRESS_VARIABLES, bedrockAddressVariable } from "../servers.ts";
import { bedrockFailure, RejectedBody, SchemaNotSupported } from "./errors.ts";

export function bedrockClient(env: Env): ProviderClient {
  const sdk = connect(env);
  const keys = [sdk.apiKey ?? "", sdk.awsSecretKey ?? "", sdk.awsSessionToken ?? ""];
  const modelsWithoutSchemas = new Set<string>();

  function invoke(request: ModelRequest, { signal, timeoutMs }: CallOptions) {
    return sdk.messages.create(claudeRequestBody(request), { signal, timeout: timeoutMs }).catch((error) => {
      const { spec, messages } = request;
      const secrets = [...keys, ...requestTexts(request)];
      const billable = messages.length > 0;
      throw bedrockFailure(error, { spec, region: sdk.awsRegion, baseUrl: sdk.baseURL, secrets, billable });
    });
  }

  return {
    async send(request, options) {
      const { spec, schema } = request;
      const sendOnce = async (outgoing: ModelRequest) =>
        readClaudeReply(await invoke(outgoing, options), spec, BEDROCK_ADDRESS_VARIABLES[0]);
      if (!schema || !spec.mayDrop?.includes("schema")) return sendOnce(request);
      if (modelsWithoutSchemas.has(spec.model)) return promptForJson(request, sendOnce);
      // Send the schema first, and ask for JSON in the prompt if it is rejected. Bedrock supports schemas for only some
      // Claude models, and the list changes.
      return sendOnce(request).catch((error: unknown) => {
        if (!(error instanceof SchemaNotSupported)) throw error;
        modelsWithoutSchemas.add(spec.model);
        return promptForJson(request, sendOnce);
      });
    },
    /**
     * Bedrock has no Models API, so send a request with no messages, which is free. Bedrock checks the credentials and
     * the model before it rejects the body, so `RejectedBody` means that both are fine.
     */
    async preflight(spec, options) {
      await invoke({ spec, messages: [], sample: 0 }, options).catch((error: unknown) => {
        if (!(error instanceof RejectedBody)) throw error;
      });
      return [];
    },
  };
}

function connect(env: Env): AnthropicBedrock {
  // Require a region. The SDK would ignore the profile and use us-east-1, sending rows to a region nobody chose.
  const awsRegion = (env.AWS_REGION || env.AWS_DEFAULT_REGION || "").trim();
  if (!/^[a-z]+(-[a-z]+)+-\d+$/.test(awsRegion)) {
    throw new ModelError("Bedrock needs a region. Set AWS_REGION to one such as us-east-1.");
  }
  const variable = bedrockAddressVariable(env);
  const baseURL = variable
    ? parseBaseUrl(variable, env[variable]?.trim() ?? "", "https://host[:port]")
    : `https://bedrock-runtime.${awsRegion}.amazonaws.com`;
  const apiKey = env.AWS_BEARER_TOKEN_BEDROCK?.trim() || null;
  checkKeyCharacters(apiKey ?? "", "AWS_BEARER_TOKEN_BEDROCK", "Correct it, or unset it.");

  const options = { ...SDK_OPTIONS, awsRegion, baseURL, apiKey };
  if (apiKey) return new AnthropicBedrock({ ...options, defaultHeaders: { Authorization: `Bearer ${apiKey}` } });
  const { AWS_ACCESS_KEY_ID: awsAccessKey, AWS_SECRET_ACCESS_KEY: awsSecretKey, AWS_SESSION_TOKEN: token } = env;
  return awsAccessKey && awsSecretKey
    ? new AnthropicBedrock({ ...options, awsAccessKey, awsSecretKey, awsSessionToken: token || null })
    : new AnthropicBedrock(options);
}
