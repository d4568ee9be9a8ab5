import { z } from "zod";
import { type ModelSpec, modelName, UnusableModel } from "../model.ts";
import { isFree } from "../prices.ts";
import { isSameModel } from "./context.ts";
import { openAiFailure } from "./errors.ts";
import type { OpenAiResponse, OpenAiServer } from "./server.ts";

const contextSize = z.int().positive().optional().catch(undefined);
/** Servers use different field names for a model's context size. */
const models = z.array(
  z.object({ id: z.string(), max_model_len: contextSize, context_length: contextSize, context_window: contextSize }),
);
const listing = z.union([z.object({ data: models }).transform(({ data }) => data), models]);

/** Checks the settings against the server's list of models. Throws if they cannot work, and returns warnings. */
export function checkOpenAiModel(
  response: OpenAiResponse,
  spec: ModelSpec,
  server: Omit<OpenAiServer, "call">,
): string[] {
  const name = modelName(spec);
  if (server.official && isFree(spec.price)) {
    throw new UnusableModel(
      `${name} has a price of 0, but OpenAI charges. Correct "price", or set OPENAI_BASE_URL to your own server.`,
    );
  }
  // Accept these failures: not every server lists its models, and a key may be allowed only to chat.
  if (![200, 403, 404, 405, 501].includes(response.status)) throw openAiFailure(response, spec, [server.key], false);
  const { data } = listing.safeParse(response.json);
  if (!data) return [`${server.host} lists no models, so the name and context of ${name} were not checked.`];

  const found = data.find(({ id }) => isSameModel(id, spec.model));
  if (!found && server.official) {
    throw new UnusableModel(
      `OpenAI has no model "${spec.model}" for this key. Check the name, or set OPENAI_BASE_URL.`,
    );
  }
  // Only warn, because a model's alias or deployment name can work without being listed.
  if (!found) return [`${server.host} does not list "${spec.model}". Some servers then answer with another model.`];
  const limit = found.max_model_len ?? found.context_length ?? found.context_window;
  if (limit && spec.contextTokens > limit) {
    throw new UnusableModel(
      `${name} holds ${limit} tokens, not ${spec.contextTokens}. Set "contextTokens" to ${limit} or less.`,
    );
  }
  return [];
}
