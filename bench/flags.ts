/** Parsers for the flags that the real-model benchmarks share. */
import { InvalidArgumentError } from "commander";
import { parse } from "yaml";
import { z } from "zod";
import { type ModelRole, modelSettings, resolveModel } from "../src/models/settings.ts";
import { optimizerSettings } from "../src/optimizers/index.ts";
import type { RowsPerSplit } from "./paper/sample.ts";

/** Parses a flag's value as YAML, as in a task file, so that a model or an optimizer can have settings. */
export function parseFlag<T>(schema: z.ZodType<T>, yaml: string): T {
  try {
    return schema.parse(parse(yaml));
  } catch (error) {
    throw new InvalidArgumentError(error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message);
  }
}

export const valueParser =
  <T>(schema: z.ZodType<T>) =>
  (text: string) =>
    parseFlag(schema, text);
export const listParser =
  <T>(schema: z.ZodType<T>) =>
  (text: string) =>
    parseFlag(z.array(schema).min(1), `[${text}]`);

export const modelParser = (role: ModelRole) => (text: string) => {
  const settings = parseFlag(modelSettings, text);
  const resolved = resolveModel(settings, role);
  if ("spec" in resolved) return settings;
  throw new InvalidArgumentError(`${resolved.cause} ${resolved.fix}`);
};

export const namedOptimizer = z.preprocess(
  (value) => (typeof value === "string" ? { name: value } : value),
  optimizerSettings,
);

export function parseSplitSizes(text: string): RowsPerSplit {
  const size = (max: number) => z.int().min(1).max(max);
  const [train, validation, test] = parseFlag(z.tuple([size(300), size(300), size(1000)]), `[${text}]`);
  return { train, validation, test };
}
