/** Turns zod's issues with the task file into plain messages, and corrects obvious typing mistakes. */
import { clone, isEqual, minBy } from "es-toolkit";
import { z } from "zod";
import { closestTo, didYouMean, maskControlCharacters, quoteInput } from "../task/problems.ts";

type Issue = z.core.$ZodIssue;
type Path = readonly PropertyKey[];

export interface KeyProblem {
  path: Path;
  cause: string;
  fix: string;
  /** The value that the user clearly intended, such as `choice` for `Choice`, or 5 for "5". */
  correction?: unknown;
}

const TYPE_NAMES: Partial<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map of keys and values",
  record: "a map of keys and values",
};

/** Parses one key of the task file. Returns its value, or problems worded for a user who does not know zod. */
export function parseTaskKey(schema: z.ZodType, key: string, value: unknown): { value: unknown } | KeyProblem[] {
  const result = schema.safeParse(value, { reportInput: true, error: knownKeysAsMessage });
  if (result.success) return { value: result.data };
  const problems = explainAll(result.error.issues, [key]);
  const correctable = problems.find(({ correction }) => correction !== undefined);
  const repaired = correctable ? replaceText(value, correctable.path.slice(1), correctable.correction) : value;
  return isEqual(repaired, value) ? problems : parseTaskKey(schema, key, repaired);
}

/**
 * Returns a copy with the string at the path replaced by `correction`. The string may come before the path's end,
 * because `metric: Choice` is short for `metric: { name: Choice }`.
 */
function replaceText(value: unknown, [key, ...rest]: Path, correction: unknown): unknown {
  if (typeof value === "string") return correction;
  if (typeof value !== "object" || value === null || key === undefined) return value;
  return Object.assign(clone(value), { [key]: replaceText(Reflect.get(value, key), rest, correction) });
}

/** A returned zod issue has no reference to its schema, so this stores the allowed keys in the issue's message. */
const knownKeysAsMessage: z.core.$ZodErrorMap = (issue) =>
  issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject
    ? Object.keys(issue.inst.shape).join(", ")
    : undefined;

export function unknownKey(path: Path, key: string, known: readonly string[]): KeyProblem {
  return {
    path: [...path, key],
    cause: `Unknown key ${quoteInput(key)}${path.length > 0 ? ` in ${nameOf(path)}` : ""}.`,
    fix: didYouMean(key, known).trim() || `Remove it, or use one of: ${known.join(", ")}.`,
  };
}

/** A misspelt key is reported as unknown, and not a second time as missing. */
function explainAll(issues: readonly Issue[], parent: Path): KeyProblem[] {
  const misspelt = issues.flatMap((issue) =>
    issue.code === "unrecognized_keys" ? issue.keys.map((key) => closestTo(key, issue.message.split(", "))) : [],
  );
  return issues
    .filter(({ input, path }) => input !== undefined || !misspelt.includes(String(path.at(-1))))
    .flatMap((issue) => explain(issue, parent));
}

function explain(issue: Issue, parent: Path): KeyProblem[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => unknownKey(path, key, issue.message.split(", ")));
  }
  if (issue.code === "invalid_union") {
    const forms = issue.errors.filter((issues) => !issues.some(isWrongForm));
    const nearest = minBy(
      forms.map((issues) => explainAll(issues, path)),
      ({ length }) => length,
    );
    if (nearest) return nearest;
  }

  const allowed = allowedBy(issue);
  if (allowed.length === 0) {
    return [
      { path, cause: `${nameOf(path)} is not valid.`, fix: maskControlCharacters(issue.message).replace(/\.?$/, ".") },
    ];
  }
  const value = valueAt(issue);
  const cause = `${nameOf(path)} ${value === undefined || value === null ? "is missing" : `cannot be ${describeValue(value)}`}.`;
  const hint = typeof value === "string" ? didYouMean(value, literalsOf(issue)) : "";
  return [
    { path, cause, fix: `${hint}Give ${[...new Set(allowed)].join(" or ")}.`, correction: correctionFor(value, issue) },
  ];
}

const BOOLEAN_WORDS: Partial<Record<string, boolean>> = {
  true: true,
  yes: true,
  on: true,
  false: false,
  no: false,
  off: false,
};

function correctionFor(value: unknown, issue: Issue): unknown {
  if (typeof value !== "string") return undefined;
  const text = value.trim().toLowerCase();
  const allowed = allowedBy(issue);
  if (/^\d+(\.\d+)?$/.test(text) && allowed.some((type) => type.endsWith("number"))) return Number(text);
  if (Object.hasOwn(BOOLEAN_WORDS, text) && allowed.some((type) => type.includes("true"))) return BOOLEAN_WORDS[text];
  return literalsOf(issue).find((literal) => literal.toLowerCase() === text);
}

/** True when the value as a whole has the wrong type or literal, so the user did not intend this union member. */
const isWrongForm = (issue: Issue): boolean =>
  issue.path.length === 0 &&
  (issue.code === "invalid_type" ||
    issue.code === "invalid_value" ||
    (issue.code === "invalid_union" && issue.errors.every((issues) => issues.some(isWrongForm))));

function allowedBy(issue: Issue): string[] {
  switch (issue.code) {
    case "invalid_type":
      return [TYPE_NAMES[issue.expected] ?? issue.expected];
    case "invalid_value":
      return literalsOf(issue).map(quoteInput);
    case "invalid_union":
      return issue.errors.length > 0 ? issue.errors.flat().flatMap(allowedBy) : literalsOf(issue).map(quoteInput);
    case "too_small":
      return [`${issue.inclusive ? "at least" : "more than"} ${issue.minimum}${unitOf(issue.origin)}`];
    case "too_big":
      return [`${issue.inclusive ? "at most" : "less than"} ${issue.maximum}${unitOf(issue.origin)}`];
    default:
      return [];
  }
}

function literalsOf(issue: Issue): string[] {
  if (issue.code === "invalid_value") return issue.values.map(String);
  if (issue.code !== "invalid_union") return [];
  return "options" in issue && issue.options ? issue.options.map(String) : issue.errors.flat().flatMap(literalsOf);
}

/** Returns the invalid value. A discriminated union reports the whole map as its input, so read the key from it. */
function valueAt(issue: Issue): unknown {
  const key = issue.code === "invalid_union" ? issue.discriminator : undefined;
  return key === undefined ? issue.input : Object(issue.input)[key];
}

const unitOf = (origin: string) => (origin === "array" ? " item(s)" : origin === "string" ? " character(s)" : "");

const nameOf = (path: Path) => quoteInput(path.map(String).join("."));

function describeValue(value: unknown): string {
  if (typeof value === "string") return quoteInput(value);
  if (Array.isArray(value)) return value.length === 0 ? "an empty list" : "a list";
  return typeof value === "object" ? "a map" : String(value);
}
