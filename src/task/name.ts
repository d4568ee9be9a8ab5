import { deburr } from "es-toolkit";
import { hashOf } from "../base/hash.ts";

const MAX_LENGTH = 48;

/** A name that is safe as a path segment and as part of an S3 key: `Café tickets` gives `Cafe-tickets`. */
export function safeName(written: string): string {
  const name = written.normalize("NFC").trim();
  const plain = deburr(name);
  const slug = plain
    .split(/[^A-Za-z0-9_]+/)
    .filter(Boolean)
    .join("-");
  // Two names in another script must not share their results and prompt versions.
  const lossy = slug === "" || slug.length > MAX_LENGTH || /(?![A-Za-z0-9])[\p{L}\p{N}]/u.test(plain);
  return lossy ? `${slug.slice(0, MAX_LENGTH - 9).replace(/-$/, "") || "task"}-${hashOf(name).slice(0, 8)}` : slug;
}
