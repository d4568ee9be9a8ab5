/** Returns a minimal value that fits a JSON Schema, with `text` for every free string. */
export function minimalValueFor(schema, text: string) {
  if (schema.enum) return schema.enum[0];
  if (schema.type === "array")
    return Array.from({ length: schema.minItems || 1 }, () => minimalValueFor(schema.items, text));
  if (schema.type !== "object") return { string: text, boolean: true }[schema.type] ?? 1;
  return Object.fromEntries(Object.entries(schema.properties).map(([key, part]) => [key, minimalValueFor(part, text)]));
}
