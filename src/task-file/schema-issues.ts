import { clone, isEqual, minBy } from "es-toolkit";
import { z } from "zod";
import { closestTo, didYouMean, printable, quote } from "../task/problems.ts";

type Issue = z.core.$ZodIssue;
type Path = readonly PropertyKey[];

export interface Complaint {
  path: Path;
  cause: string;
  fix: string;
  /** What the user plainly meant: `choice` for `Choice`, or 5 for "5". */
  meant?: unknown;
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

/** Parses one key of the task file, and words what is wrong for someone who has never heard of zod. */
export function parseKey(schema: z.ZodType, key: string, value: unknown): { value: unknown } | Complaint[] {
  const result = schema.safeParse(value, { reportInput: true, error: knownKeysAsMessage });
  if (result.success) return { value: result.data };
  const complaints = explainAll(result.error.issues, [key]);
  const slip = complaints.find(({ meant }) => meant !== undefined);
  const repaired = slip ? replaceText(value, slip.path.slice(1), slip.meant) : value;
  return isEqual(repaired, value) ? complaints : parseKey(schema, key, repaired);
}

/** Stops at text before the path's end, because a bare name stands for `{ name }`. */
function replaceText(value: unknown, [step, ...rest]: Path, meant: unknown): unknown {
  if (typeof value === "string") return meant;
  if (typeof value !== "object" || value === null || step === undefined) return value;
  return Object.assign(clone(value), { [step]: replaceText(Reflect.get(value, step), rest, meant) });
}

/** A finished issue no longer knows its schema, so the keys that were allowed travel as its message. */
const knownKeysAsMessage: z.core.$ZodErrorMap = (issue) =>
  issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject
    ? Object.keys(issue.inst.shape).join(", ")
    : undefined;

export function unknownKey(path: Path, key: string, known: readonly string[]): Complaint {
  return {
    path: [...path, key],
    cause: `Unknown key ${quote(key)}${path.length > 0 ? ` in ${nameOf(path)}` : ""}.`,
    fix: didYouMean(key, known).trim() || `Remove it, or use one of: ${known.join(", ")}.`,
  };
}

/** A key that is only misspelt is not also reported as missing. */
function explainAll(issues: readonly Issue[], parent: Path): Complaint[] {
  const misspelt = issues.flatMap((issue) =>
    issue.code === "unrecognized_keys" ? issue.keys.map((key) => closestTo(key, issue.message.split(", "))) : [],
  );
  return issues
    .filter(({ input, path }) => input !== undefined || !misspelt.includes(String(path.at(-1))))
    .flatMap((issue) => explain(issue, parent));
}

function explain(issue: Issue, parent: Path): Complaint[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => unknownKey(path, key, issue.message.split(", ")));
  }
  if (issue.code === "invalid_union") {
    const forms = issue.errors.filter((issues) => !issues.some(rejectsOutright));
    const nearest = minBy(
      forms.map((issues) => explainAll(issues, path)),
      ({ length }) => length,
    );
    if (nearest) return nearest;
  }

  const allowed = allowedBy(issue);
  if (allowed.length === 0) {
    return [{ path, cause: `${nameOf(path)} is not valid.`, fix: printable(issue.message).replace(/\.?$/, ".") }];
  }
  const value = valueAt(issue);
  const cause = `${nameOf(path)} ${value === undefined || value === null ? "is missing" : `cannot be ${show(value)}`}.`;
  const hint = typeof value === "string" ? didYouMean(value, literalsOf(issue)) : "";
  return [{ path, cause, fix: `${hint}Give ${[...new Set(allowed)].join(" or ")}.`, meant: meantBy(value, issue) }];
}

const TRUTHS: Partial<Record<string, boolean>> = {
  true: true,
  yes: true,
  on: true,
  false: false,
  no: false,
  off: false,
};

function meantBy(value: unknown, issue: Issue): unknown {
  if (typeof value !== "string") return undefined;
  const text = value.trim().toLowerCase();
  const allowed = allowedBy(issue);
  if (/^\d+(\.\d+)?$/.test(text) && allowed.some((type) => type.endsWith("number"))) return Number(text);
  if (Object.hasOwn(TRUTHS, text) && allowed.some((type) => type.includes("true"))) return TRUTHS[text];
  return literalsOf(issue).find((literal) => literal.toLowerCase() === text);
}

const rejectsOutright = (issue: Issue): boolean =>
  issue.path.length === 0 &&
  (issue.code === "invalid_type" ||
    issue.code === "invalid_value" ||
    (issue.code === "invalid_union" && issue.errors.every((issues) => issues.some(rejectsOutright))));

function allowedBy(issue: Issue): string[] {
  switch (issue.code) {
    case "invalid_type":
      return [TYPE_NAMES[issue.expected] ?? issue.expected];
    case "invalid_value":
      return literalsOf(issue).map(quote);
    case "invalid_union":
      return issue.errors.length > 0 ? issue.errors.flat().flatMap(allowedBy) : literalsOf(issue).map(quote);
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

/** A union that is told apart by one key reports the whole map as its input. */
function valueAt(issue: Issue): unknown {
  const key = issue.code === "invalid_union" ? issue.discriminator : undefined;
  return key === undefined ? issue.input : Object(issue.input)[key];
}

const unitOf = (origin: string) => (origin === "array" ? " item(s)" : origin === "string" ? " character(s)" : "");

const nameOf = (path: Path) => quote(path.map(String).join("."));

function show(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (Array.isArray(value)) return value.length === 0 ? "an empty list" : "a list";
  return typeof value === "object" ? "a map" : String(value);
}
