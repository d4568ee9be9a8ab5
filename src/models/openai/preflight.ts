import { z } from "zod";
import { type ModelSpec, modelName, UnusableModel } from "../model.ts";
import { isFree } from "../prices.ts";
import { namesModel } from "./context.ts";
import { openAiFailure } from "./errors.ts";
import type { OpenAiResponse, OpenAiServer } from "./server.ts";

const size = z.int().positive().optional().catch(undefined);
/** Servers that tell a model's context each have their own word for it. */
const models = z.array(z.object({ id: z.string(), max_model_len: size, context_length: size, context_window: size }));
const listing = z.union([z.object({ data: models }).transform(({ data }) => data), models]);

/** Holds the settings against the server's list of models, and returns warnings. */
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
  // Not every server has the list, and a key may be allowed to chat and nothing else.
  if (![200, 403, 404, 405, 501].includes(response.status)) throw openAiFailure(response, spec, [server.key], false);
  const { data } = listing.safeParse(response.json);
  if (!data) return [`${server.host} lists no models, so the name and context of ${name} were not checked.`];

  const found = data.find(({ id }) => namesModel(id, spec.model));
  if (!found && server.official) {
    throw new UnusableModel(
      `OpenAI has no model "${spec.model}" for this key. Check the name, or set OPENAI_BASE_URL.`,
    );
  }
  // Aliases and deployments work without being listed.
  if (!found) return [`${server.host} does not list "${spec.model}". Some servers then answer with another model.`];
  const limit = found.max_model_len ?? found.context_length ?? found.context_window;
  if (limit && spec.contextTokens > limit) {
    throw new UnusableModel(
      `${name} holds ${limit} tokens, not ${spec.contextTokens}. Set "contextTokens" to ${limit} or less.`,
    );
  }
  return [];
}
