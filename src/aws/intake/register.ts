/** Turns whatever started the execution into a folder to look at. */
import { uniq } from "es-toolkit";
import { z } from "zod";
import { findScheduled } from "../nightly/scheduled-tasks.ts";
import { listFolder } from "./listing.ts";
import type { IntakePorts, Uploads } from "./ports.ts";
import { intakeState, type Move, overrides, skip } from "./state.ts";
import { takeWatch } from "./watch.ts";

const TASK_FOLDER = /^tasks\/[^/]+\//;
const time = z.iso.datetime({ offset: true }).transform(Date.parse).optional();
const uploaded = z.object({ key: z.string(), "version-id": z.string().optional() });

const request = z.union([
  z.object({ submission: z.string().regex(/^submissions\/[\w-]+\/([^/]+\/)?$/), overrides: overrides.optional() }),
  z.object({ detail: z.object({ object: uploaded }), time }),
  z.object({ folder: z.string().regex(/^tasks\/[^/]+\/$/), time, tick: time }),
]);

const WRONG_REQUEST =
  'The input must be an S3 event, { "folder": "tasks/<name>/" }, or { "submission": "submissions/<id>/<name>/" } ' +
  `with optional "overrides" of ${Object.keys(overrides.shape).join(", ")}.`;

function spellingsOf(key: string): string[] {
  try {
    return uniq([key, decodeURIComponent(key.replaceAll("+", " ")), decodeURIComponent(key)]);
  } catch {
    return [key];
  }
}

/** S3 does not say whether these events URL-encode their keys, so the bucket decides between the spellings. */
async function folderOf(uploads: Uploads, object: z.infer<typeof uploaded>): Promise<string | undefined> {
  const keys = spellingsOf(object.key);
  const folders = uniq(keys.flatMap((key) => TASK_FOLDER.exec(key) ?? []));
  if (folders.length <= 1) return folders[0];
  const listings = await Promise.all(folders.map((folder) => listFolder(uploads, folder)));
  const objects = listings.flatMap((listing) => listing.objects);
  const named = objects.filter(({ key }) => keys.includes(key));
  const found = named.find(({ versionId }) => versionId === object["version-id"]) ?? named[0] ?? objects[0];
  return found && TASK_FOLDER.exec(found.key)?.[0];
}

export async function register(ports: IntakePorts, input: unknown, execution: string): Promise<Move> {
  const asked = request.safeParse(input).data;
  if (!asked) return { next: "refuse", error: "InputError", cause: WRONG_REQUEST };
  if ("submission" in asked) {
    const state = { prefix: asked.submission, overrides: asked.overrides, requestedAt: ports.now() };
    return { ...intakeState.parse(state), next: "poll" };
  }
  if ("folder" in asked && asked.tick !== undefined) {
    // A folder that is still as its last upload left it has had its wait for quiet.
    const seen = (await findScheduled(ports.records, asked.folder))?.seen;
    return {
      ...intakeState.parse({ prefix: asked.folder, requestedAt: ports.now(), nightly: true, seen }),
      next: "poll",
    };
  }

  const prefix = "folder" in asked ? asked.folder : await folderOf(ports.uploads, asked.detail.object);
  if (!prefix) return skip("The object is in no task's folder.");
  const requestedAt = Math.min(asked.time ?? ports.now(), ports.now());
  if (!(await takeWatch(ports, { prefix, execution, requestedAt }))) return skip("Another execution has the folder.");
  return { ...intakeState.parse({ prefix, requestedAt }), next: "poll" };
}
