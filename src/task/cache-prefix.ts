import type { ModelRequest } from "../models/model.ts";
import { fillVariables, variablesOf } from "./template.ts";

const PLACEHOLDER = "\0";

/** Sets the request's `cachePrefix`: how much of the start of the rendered `prompt` is the same for every row. */
export function withCachePrefix(
  request: ModelRequest,
  prompt: string,
  constants: Readonly<Record<string, string>>,
  rowValues: Readonly<Record<string, string>>,
): ModelRequest {
  // When the prompt is a user message, the row's history comes before it, so rows share no prefix.
  if (request.system === undefined && request.messages.length > 1) return request;
  const rowVariables = variablesOf(prompt).filter((name) => Object.hasOwn(rowValues, name));
  const placeholders = Object.fromEntries(rowVariables.map((name) => [name, PLACEHOLDER]));
  const [prefix = "", ...rest] = fillVariables(prompt, { ...constants, ...placeholders }).split(PLACEHOLDER);
  // Only a prefix that covers the whole system prompt is cached. If the prompt has a row variable, drop one character,
  // so that a row whose value is empty does not seem to qualify.
  const length = rest.length > 0 ? prefix.length - 1 : prefix.length;
  return length > 0 ? { ...request, cachePrefix: { length } } : request;
}
