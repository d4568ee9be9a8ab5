/** A folder's object versions at one moment. Intake reads those versions, whatever is uploaded afterwards. */
import { RunError } from "../../base/errors.ts";
import { hashOf } from "../../base/hash.ts";
import { DAY_MS, HOUR_MS } from "../../base/time.ts";
import type { Key, Records } from "../../store/ports.ts";
import type { IntakePorts, ObjectVersion, Uploads } from "./ports.ts";

/** Stated in docs/uploads.md. */
export const MAX_FILES = 5000;

/** What a sync takes along and no task means. */
export const CLUTTER_FOLDERS = [".git", ".espo", ".venv", "node_modules"];
const CLUTTER = new Set([...CLUTTER_FOLDERS, ".DS_Store"]);
/** An interrupted sync leaves its upload open. If a slow one does finish, that is a new event. */
const ABANDONED_MS = HOUR_MS;
const PINNED_MS = DAY_MS;

export interface Listing {
  fingerprint: string;
  /** At most one more than MAX_FILES. */
  objects: ObjectVersion[];
}

/** The console makes an empty object for each folder. */
const isClutter = (path: string) => /(^|\/)$/.test(path) || path.split("/").some((part) => CLUTTER.has(part));

export async function listFolder(uploads: Uploads, prefix: string): Promise<Listing> {
  const objects: ObjectVersion[] = [];
  for await (const object of uploads.list(prefix)) {
    if (!isClutter(object.key.slice(prefix.length))) objects.push(object);
    if (objects.length > MAX_FILES) break;
  }
  return { objects, fingerprint: hashOf(objects.map(({ key, versionId }) => [key, versionId])) };
}

export async function isUploading({ uploads, now }: IntakePorts, prefix: string, listing: Listing): Promise<boolean> {
  return (await uploads.unfinished(prefix)).some(
    ({ key, startedAt }) =>
      now() - startedAt < ABANDONED_MS &&
      !listing.objects.some((object) => object.key === key && object.modifiedAt > startedAt),
  );
}

const pinKey = (fingerprint: string): Key => ({ partition: `listing#${fingerprint}`, sort: "objects" });

export async function pin({ records, now }: IntakePorts, { fingerprint, objects }: Listing): Promise<void> {
  await records.put(pinKey(fingerprint), objects, { expiresAt: now() + PINNED_MS });
}

export async function readPinned(records: Records, fingerprint: string): Promise<ObjectVersion[]> {
  const pinned = await records.get<ObjectVersion[]>(pinKey(fingerprint));
  if (!pinned) throw new RunError("The list of the folder's files has expired.");
  return pinned.value;
}
