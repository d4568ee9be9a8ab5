import { hashOf } from "../base/hash.ts";
import type { ModelRequest } from "./model.ts";

/** One call asks for its request's key several times. */
const keys = new WeakMap<ModelRequest, string>();

export function requestKey(request: ModelRequest): string {
  const key = keys.get(request) ?? keyOf(request);
  keys.set(request, key);
  return key;
}

/** Names a request by all that can change its reply, and nothing else. Changing this orphans every stored reply. */
function keyOf({ spec, system, messages, schema, sample }: ModelRequest): string {
  return hashOf({
    provider: spec.provider,
    model: spec.model,
    maxTokens: spec.maxTokens,
    contextTokens: spec.provider === "ollama" ? spec.contextTokens : undefined,
    thinking: spec.thinking,
    temperature: spec.temperature,
    ...(spec.mayDrop && { mayDrop: spec.mayDrop }),
    // An empty system prompt is not sent.
    system: system || undefined,
    messages: messages.map(({ role, content }) => [role, content]),
    // As text, because a model writes the fields in the schema's order and hashOf ignores order.
    schema: schema && JSON.stringify(schema),
    sample,
  });
}
