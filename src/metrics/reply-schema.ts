/** Validates replies against the task's `replySchema`. */
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { attempt, mapValues, omit, uniq } from "es-toolkit";
import { z } from "zod";
import { compilePattern } from "./pattern.ts";
import type { Extraction } from "./settings.ts";
import { quoteList, quoteShort } from "./text.ts";

export type JsonSchema = Record<string, unknown>;

const MAX_VIOLATIONS_EXPLAINED = 5;

const FORMATS = {
  date: z.iso.date(),
  "date-time": z.iso.datetime({ offset: true }),
  email: z.email(),
  uri: z.url(),
  uuid: z.guid(),
};

/** Keywords that OpenAPI and schema generators add, and that do not affect validation. */
const IGNORED_KEYWORDS = /^(?:x-[\w-]+|example|discriminator|propertyOrdering|markdownDescription)$/;

const OPTIONS: Options = {
  allErrors: true,
  ownProperties: true,
  logger: false,
  strictTypes: false,
  strictTuples: false,
  allowMatchingProperties: true,
  // Allow for rounding, so that 19.99 is a multiple of 0.01.
  multipleOfPrecision: 9,
  // Use RE2, so that no pattern can hang a run. Ajv uses `toString` to tell patterns apart.
  code: {
    regExp: Object.assign(
      (pattern: string) => {
        const compiled = compilePattern(`(?-m)${pattern}`);
        return { test: (text: string) => compiled.matcher(text).find(), toString: () => pattern };
      },
      { code: "re2" },
    ),
  },
};

const validators = new WeakMap<JsonSchema, ValidateFunction>();

/** Throws when the schema is invalid. An unknown keyword is an error, because a misspelt one would check nothing. */
export function validatorOf(schema: JsonSchema): ValidateFunction {
  const cached = validators.get(schema);
  if (cached) return cached;
  const dialect = String(schema.$schema);
  const Validator = /draft-0\d/.test(dialect) ? Ajv : dialect.includes("2019") ? Ajv2019 : Ajv2020;
  const keywords = new Set<string>();
  const unchecked: Record<string, true> = {};
  JSON.stringify(schema, (key, value: unknown) => {
    if (IGNORED_KEYWORDS.test(key)) keywords.add(key);
    if (key === "format" && typeof value === "string") unchecked[value] = true;
    return value;
  });
  const checked = mapValues(FORMATS, (format) => (text: string) => format.safeParse(text).success);
  const ajv = new Validator({ ...OPTIONS, keywords: [...keywords], formats: { ...unchecked, ...checked } });
  const validate = ajv.compile(omit(schema, ["$schema", "$async"]));
  validators.set(schema, validate);
  return validate;
}

/** Whether the schema applies to the whole reply. If not, it applies to the part that `extract` selects. */
export const schemaAppliesToWholeReply = (extract: Extraction | undefined): boolean =>
  extract === undefined || (typeof extract === "object" && "json" in extract);

/** Returns feedback on how the text breaks the schema, if it does. Parses as strictly as an application would. */
export function schemaViolation(schema: JsonSchema, text: string): string | undefined {
  const [notJson, value] = attempt<unknown, Error>(() => JSON.parse(text));
  if (notJson) {
    if (text.startsWith("```")) return "The reply must be JSON alone, but it is inside a code fence.";
    return `The reply must be JSON alone, but ${quoteShort(text)} is not valid JSON.`;
  }
  const validate = validatorOf(schema);
  const [tooDeep, valid] = attempt(() => validate(value));
  if (tooDeep) return "The reply's JSON is nested too deeply to check.";
  if (valid) return undefined;
  const violations = uniq((validate.errors ?? []).map(explain));
  const more = violations.length > MAX_VIOLATIONS_EXPLAINED ? ` In all, it has ${violations.length} faults.` : "";
  return `The reply breaks its JSON Schema: ${violations.slice(0, MAX_VIOLATIONS_EXPLAINED).join("; ")}.${more}`;
}

function explain({ instancePath, keyword, params, message }: ErrorObject): string {
  const subject =
    instancePath === "" ? "the top level" : `field ${quoteShort(instancePath.slice(1).replaceAll("/", "."))}`;
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) return `${subject} may not have the field ${quoteShort(extra)}`;
  if (keyword === "required") return `${subject} lacks the field ${quoteShort(params.missingProperty)}`;
  if (keyword === "enum") return `${subject} must be one of ${quoteList(params.allowedValues.map(String), 12)}`;
  if (keyword === "const") return `${subject} must be ${quoteShort(String(params.allowedValue))}`;
  return `${subject} ${message}`;
}
