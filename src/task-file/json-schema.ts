import { z } from "zod";
import { BARE_METRICS } from "../metrics/settings.ts";
import { taskFile } from "./task-file.ts";

export const SCHEMA_FILE = "espo.schema.json";

/** Zod describes what a preprocessor gives. Ours also take a metric's short forms, and a label that is no string. */
function addShortForms({ zodSchema, jsonSchema }: { zodSchema: unknown; jsonSchema: z.core.JSONSchema.BaseSchema }) {
  if (!(zodSchema instanceof z.ZodPipe && zodSchema.in instanceof z.ZodTransform)) return;
  if (jsonSchema.type === "string") Object.assign(jsonSchema, { type: ["string", "number", "boolean"] });
  const kinds = jsonSchema.oneOf;
  if (!kinds) return;
  const namesItself = (kind: (typeof kinds)[number]) =>
    kind.required?.some((key) => ["rubric", "module", "function"].includes(key));
  const unnamed = kinds.map((kind) =>
    namesItself(kind) ? { ...kind, required: kind.required?.filter((key) => key !== "name") } : kind,
  );
  const parts = kinds.flatMap((kind) => (typeof kind.properties?.parts === "object" ? [kind.properties.parts] : []));
  jsonSchema.oneOf = [{ enum: BARE_METRICS }, ...parts, ...unnamed];
}

/** The JSON Schema of espo.yaml, in draft 7, which every editor reads. */
export function taskFileSchema(): Record<string, unknown> {
  return {
    title: "An espo task",
    ...z.toJSONSchema(taskFile, { io: "input", target: "draft-7", override: addShortForms }),
    anyOf: [{ required: ["prompt"] }, { required: ["steps"] }],
  };
}

export const taskFileSchemaText = (): string => `${JSON.stringify(taskFileSchema(), null, 2)}\n`;
