/** Lists a folder's S3 object versions, and pins (stores) the list so that later uploads cannot change what is read. */
import { RunError } from "../../base/errors.ts";
import { hashOf } from "../../base/hash.ts";
import { DAY_MS, HOUR_MS } from "../../base/time.ts";
import type { Key, Records } from "../../store/ports.ts";
import type { IntakePorts, ObjectVersion, Uploads } from "./ports.ts";

/** This limit is documented in docs/uploads.md. */
export const MAX_FILES = 5000;

/** Folders that `aws s3 sync` often uploads but that no task needs. */
export const IGNORED_FOLDERS = [".git", ".espo", ".venv", "node_modules"];
const IGNORED_NAMES = new Set([...IGNORED_FOLDERS, ".DS_Store"]);
/** A multipart upload open for this long is ignored. If it does finish later, S3 sends a new event. */
const ABANDONED_AFTER_MS = HOUR_MS;
const PIN_RETENTION_MS = DAY_MS;

export interface Listing {
  fingerprint: string;
  /** Holds at most MAX_FILES + 1 objects, which is enough to show that the folder is over the limit. */
  objects: ObjectVersion[];
}

/** Also ignores the empty object that the S3 console creates for each folder. */
const isIgnored = (path: string) => /(^|\/)$/.test(path) || path.split("/").some((part) => IGNORED_NAMES.has(part));

export async function listFolder(uploads: Uploads, prefix: string): Promise<Listing> {
  const objects: ObjectVersion[] = [];
  for await (const object of uploads.list(prefix)) {
    if (!isIgnored(object.key.slice(prefix.length))) objects.push(object);
    if (objects.length > MAX_FILES) break;
  }
  return { objects, fingerprint: hashOf(objects.map(({ key, versionId }) => [key, versionId])) };
}

export async function isUploading({ uploads, now }: IntakePorts, prefix: string, listing: Listing): Promise<boolean> {
  return (await uploads.unfinished(prefix)).some(
    ({ key, startedAt }) =>
      now() - startedAt < ABANDONED_AFTER_MS &&
      !listing.objects.some((object) => object.key === key && object.modifiedAt > startedAt),
  );
}

const pinKey = (fingerprint: string): Key => ({ partition: `listing#${fingerprint}`, sort: "objects" });

export async function pinListing({ records, now }: IntakePorts, { fingerprint, objects }: Listing): Promise<void> {
  await records.put(pinKey(fingerprint), objects, { expiresAt: now() + PIN_RETENTION_MS });
}

export async function readPinnedListing(records: Records, fingerprint: string): Promise<ObjectVersion[]> {
  const pinned = await records.get<ObjectVersion[]>(pinKey(fingerprint));
  if (!pinned) throw new RunError("The list of the folder's files has expired.");
  return pinned.value;
}
