import type { ModelRequest } from "../models/model.ts";
import { fillVariables, variablesOf } from "./template.ts";

const PLACEHOLDER = "\0";

/** Adds the length of the cache prefix to a request: the start of the rendered `prompt` that no row changes. */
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
  // Drop one character. Otherwise, for a row whose value is empty, the prefix could look like a whole system prompt.
  const length = rest.length > 0 ? prefix.length - 1 : prefix.length;
  return length > 0 ? { ...request, cachePrefix: { length } } : request;
}
