/** Checks that all store adapters share. They use the limits of DynamoDB and S3, so a laptop behaves like AWS. */
import type { Key } from "./ports.ts";

const INVALID_CHARACTERS = /[\0\p{Surrogate}]/u;

function checkName(name: string, kind: string, maxBytes: number): void {
  if (name !== "" && Buffer.byteLength(name) <= maxBytes && !INVALID_CHARACTERS.test(name)) return;
  throw new RangeError(`A ${kind} must be 1 to ${maxBytes} bytes of text, not ${JSON.stringify(name.slice(0, 80))}.`);
}

export function checkKey({ partition, sort }: Key): void {
  checkName(partition, "partition key", 2048);
  checkName(sort, "sort key", 1024);
}

export function checkAmounts(amounts: Readonly<Record<string, number>>): void {
  for (const [name, amount] of Object.entries(amounts)) {
    if (!Number.isFinite(amount)) throw new RangeError(`Cannot add ${amount} to the counter "${name}".`);
  }
}

export function toJson(value: unknown): string {
  const json: string | undefined = JSON.stringify(value);
  if (json === undefined) throw new TypeError(`A record holds a JSON value, not ${typeof value}.`);
  return json;
}

export function addCounters(
  counters: Readonly<Record<string, number>>,
  amounts: Readonly<Record<string, number>>,
): Record<string, number> {
  const sums = new Map(Object.entries(counters));
  for (const [name, amount] of Object.entries(amounts)) sums.set(name, (sums.get(name) ?? 0) + amount);
  return Object.fromEntries(sums);
}

/** Top-level names that the stores use internally, on a laptop or on AWS. Some disks ignore letter case. */
const RESERVED = /^(\.store|\.gitignore|records|records-expiring)(\/|$)/i;

export function isFilePath(path: string): boolean {
  const isUnsafe = path.split("/").some((part) => ["", ".", ".."].includes(part)) || path.includes("\\");
  return !isUnsafe && !RESERVED.test(path);
}

export function checkPath(path: string): void {
  checkName(path, "path", 1024);
  if (isFilePath(path)) return;
  throw new RangeError(
    `${JSON.stringify(path)} is not a path in the store: ` +
      'it must be relative, use forward slashes, and have no ".", ".." or reserved name.',
  );
}

export function byteOrder(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}
