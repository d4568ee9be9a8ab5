import { deburr } from "es-toolkit";
import { hashOf } from "../base/hash.ts";

const MAX_LENGTH = 48;

/** Makes a name safe for a path segment or an S3 key: `Café tickets` gives `Cafe-tickets`. */
export function safeName(rawName: string): string {
  const name = rawName.normalize("NFC").trim();
  const unaccented = deburr(name);
  const slug = unaccented
    .split(/[^A-Za-z0-9_]+/)
    .filter(Boolean)
    .join("-");
  // If the slug loses part of the name (non-Latin letters, say), add a hash, so two tasks never share their results.
  const lossy = slug === "" || slug.length > MAX_LENGTH || /(?![A-Za-z0-9])[\p{L}\p{N}]/u.test(unaccented);
  return lossy ? `${slug.slice(0, MAX_LENGTH - 9).replace(/-$/, "") || "task"}-${hashOf(name).slice(0, 8)}` : slug;
}
