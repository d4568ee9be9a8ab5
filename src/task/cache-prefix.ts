import type { ModelRequest } from "../models/model.ts";
import { fill, variablesOf } from "./template.ts";

const ROW_VALUE = "\0";

/** Says how much of a request, rendered from `prompt`, is the same for every row. */
export function withCachePrefix(
  request: ModelRequest,
  prompt: string,
  constants: Readonly<Record<string, string>>,
  rowValues: Readonly<Record<string, string>>,
): ModelRequest {
  // A row's history comes before a prompt that is a user message.
  if (request.system === undefined && request.messages.length > 1) return request;
  const varying = variablesOf(prompt).filter((name) => Object.hasOwn(rowValues, name));
  const marks = Object.fromEntries(varying.map((name) => [name, ROW_VALUE]));
  const [start = "", ...rest] = fill(prompt, { ...constants, ...marks }).split(ROW_VALUE);
  // Where a row's value is empty, what comes before it could pass for a whole system prompt.
  const length = rest.length > 0 ? start.length - 1 : start.length;
  return length > 0 ? { ...request, shared: { length } } : request;
}
