/** What leaves the user's machine: the files that the task reads, and nothing that merely lies beside them. */
import { readFile } from "node:fs/promises";
import { basename, relative, sep } from "node:path";
import { PutObjectCommand } from "@aws-sdk/client-s3";
import pLimit from "p-limit";
import { refuseLowPrices } from "../../src/aws/price-floor.ts";
import { InputError } from "../../src/base/errors.ts";
import { planRun } from "../../src/lifecycle/create-run.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import type { Overrides } from "../../src/task-file/settings.ts";
import { openTaskFolder } from "../../src/task-file/task-folder.ts";
import type { Deployment } from "./connect.ts";

const UPLOADS_AT_ONCE = 4;

export interface Upload {
  overrides: Overrides;
  /** Names a task that has no `name`. */
  folderName: string;
  /** `key` is the path within the folder. */
  files: { path: string; key: string }[];
}

function sayWhyConfined(error: unknown): never {
  if (!(error instanceof InputError)) throw error;
  throw new InputError(
    error.problems.map((problem) =>
      problem.cause.endsWith("leads outside the task's folder.")
        ? { ...problem, cause: `${problem.cause} A task that reads outside its folder cannot run in the cloud.` }
        : problem,
    ),
  );
}

/** Makes the stack's own checks here first, so that a bad task uploads nothing. */
export async function planUpload(path: string, overrides: Overrides): Promise<Upload> {
  const loaded = await loadTask(path, { overrides, confined: true }).catch(sayWhyConfined);
  refuseLowPrices(loaded);
  await planRun(undefined, loaded);
  const folder = await openTaskFolder(path, true);
  // A task file may have any name here, but the stack looks for one.
  const nameOf = (file: string) =>
    file === folder.taskFile.path ? "espo.yaml" : relative(folder.path, file).replaceAll(sep, "/");
  const files = loaded.files.map((file) => ({ path: file, key: nameOf(file) }));
  return { overrides, folderName: basename(folder.path) || "task", files };
}

export async function sendFiles(
  { s3, bucket }: Deployment,
  prefix: string,
  { files }: Upload,
  signal: AbortSignal,
): Promise<void> {
  const limit = pLimit(UPLOADS_AT_ONCE);
  await limit
    .map(files, async ({ path, key }) => {
      const request = { Bucket: bucket, Key: prefix + key, Body: await readFile(path) };
      await s3.send(new PutObjectCommand(request), { abortSignal: signal });
    })
    .finally(() => limit.clearQueue());
}
