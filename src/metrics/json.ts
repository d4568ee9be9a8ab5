import { attempt, isEqual } from "es-toolkit";

/** Each opening that never closes costs a pass over the text, so a reply that loops on them is given up. */
const MAX_UNCLOSED = 20;

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const STRING_OR_LONG_INTEGER = new RegExp(String.raw`${STRING}|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])`, "g");

/** The JSON objects with fields in a text, fenced or not, in order. An object inside another is not listed apart. */
export function objectsIn(text: string): unknown[] {
  const objects: unknown[] = [];
  const opening = new RegExp(String.raw`\{\s*${STRING}\s*:`, "g");
  let unclosed = 0;
  for (let match = opening.exec(text); match && unclosed < MAX_UNCLOSED; match = opening.exec(text)) {
    const end = endOfObject(text, match.index);
    if (end === undefined) {
      unclosed++;
      continue;
    }
    opening.lastIndex = end;
    const object = parseJson(text.slice(match.index, end));
    if (object !== undefined) objects.push(object);
  }
  return objects;
}

function endOfObject(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === "\\" ? 1 : 0;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return at + 1;
  }
  return undefined;
}

/** Undefined when the text is not JSON. A long integer, such as an order number, becomes text and keeps its digits. */
export function parseJson(text: string): unknown {
  const [error] = attempt(() => JSON.parse(text));
  if (error) return undefined;
  return JSON.parse(text.replace(STRING_OR_LONG_INTEGER, (token) => (token.startsWith('"') ? token : `"${token}"`)));
}

/** The value at a path such as `items.0.name`. A key that itself holds a dot comes first. */
export function valueAt(value: unknown, path: string): unknown {
  const child = (parent: unknown, key: string): unknown =>
    typeof parent === "object" && parent !== null && Object.hasOwn(parent, key) ? Reflect.get(parent, key) : undefined;
  const direct = child(value, path);
  return direct === undefined ? path.split(".").reduce(child, value) : direct;
}

/** A JSON value as text for a metric. One that equals the gold as JSON (12.5 and `12.50`) takes the gold's spelling. */
export function asText(value: unknown, gold = ""): string {
  if (typeof value === "string") return value;
  if (isEqual(value, parseJson(gold))) return gold;
  return value === null || value === undefined ? "" : JSON.stringify(value);
}
