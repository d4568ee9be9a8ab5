import { createHash } from "node:crypto";

/** Hashes a JSON value to a hex string. The order of object keys does not affect the hash. */
export function hashOf(value: unknown): string {
  const canonical = JSON.stringify(value, (_key, item: unknown) =>
    item !== null && typeof item === "object" && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );
  return createHash("sha256").update(canonical).digest("hex").slice(0, 32);
}
