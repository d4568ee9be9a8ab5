/** Reads a reply as a chat or an agent gives it, and checks that the run can use it. */
import { attempt, uniq } from "es-toolkit";
import { jsonObjectsIn } from "../../src/metrics/json.ts";
import { type JsonSchema, schemaViolation } from "../../src/metrics/reply-schema.ts";
import { maskControlCharacters } from "../../src/task/problems.ts";

/** These only keep a small model from running on. The optimizers accept a reply that breaks them. */
const LIMIT_KEYWORDS = /^(?:(?:min|max)(?:Length|Items|imum)|additionalProperties)$/;

const withoutLimits = (schema: JsonSchema): JsonSchema =>
  JSON.parse(JSON.stringify(schema), (key, value: unknown) => (LIMIT_KEYWORDS.test(key) ? undefined : value));

/** Why the text holds no object that fits the schema. */
function causeOf(text: string, schema: JsonSchema): string {
  const start = text.indexOf("{");
  if (start === -1) return "The reply holds no JSON object.";
  const json = text.slice(start, Math.max(start, text.lastIndexOf("}")) + 1);
  const [error] = attempt<unknown, Error>(() => JSON.parse(json));
  if (error) return `The reply's JSON is broken or incomplete (${maskControlCharacters(error.message)}).`;
  return schemaViolation(schema, json) ?? "The reply's JSON object is empty.";
}

/** Returns the reply's JSON, without any sentences or code fence around it. */
export function checkReply(text: string, schema: JsonSchema | undefined): { reply: string } | { cause: string } {
  if (text.trim() === "") return { cause: "The reply is empty." };
  if (!schema) return { reply: text.trim() };
  const relaxed = withoutLimits(schema);
  const objects = uniq(jsonObjectsIn(text).map((object) => JSON.stringify(object)));
  const [reply, ...others] = objects.filter((object) => schemaViolation(relaxed, object) === undefined);
  if (others.length > 0)
    return { cause: `The text holds ${others.length + 1} different replies, and only one can be used.` };
  return reply === undefined ? { cause: causeOf(text, relaxed) } : { reply };
}
