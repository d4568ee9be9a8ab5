/** `espo run --cloud`, from the upload to the run's ending. */
import { randomUUID } from "node:crypto";
import { InputError, RunError } from "../../src/base/errors.ts";
import { count } from "../../src/base/format.ts";
import type { Result } from "../../src/results/result.ts";
import { readResult } from "../../src/results/result-file.ts";
import { findRun, isFinished } from "../../src/run/status.ts";
import { AccessError } from "./aws-problems.ts";
import { stopRun } from "./backend.ts";
import type { Deployment } from "./connect.ts";
import { followRun } from "./follow.ts";
import type { Watch } from "./polling.ts";
import { type Accepted, awaitAcceptance, submissionPrefix, submit, withdraw } from "./submission.ts";
import { sendFiles, type Upload } from "./upload.ts";

export type Outcome =
  | { type: "ended"; result: Result }
  | ({ type: "detached" } & Accepted)
  /** Interrupted before there was a run. */
  | { type: "withdrawn" };

const notice = ({ report }: Watch, text: string) => report({ type: "notice", text });

export const mayBeRunning = ({ flags }: Pick<Deployment, "flags">): string =>
  `The run may still be going on AWS, and spending up to its cap. See "espo runs${flags}", and end it with "espo stop RUN${flags}".`;

interface RunOptions extends Watch {
  detach?: boolean;
}

async function seeThrough(deployment: Deployment, intake: string, { detach, ...watch }: RunOptions): Promise<Outcome> {
  const accepted = (await awaitAcceptance(deployment, intake, watch)) ?? (await withdraw(deployment, intake, watch));
  if (!accepted) return { type: "withdrawn" };

  const { records, files } = deployment.stores;
  const { runId } = accepted;
  if (isFinished((await findRun(records, runId))?.status)) notice(watch, `Run ${runId} has already finished.`);
  else if (!watch.signal.aborted) {
    if (detach) return { type: "detached", ...accepted };
    notice(watch, `Following run ${runId}. Ctrl-C stops it.`);
    await followRun(deployment, runId, watch);
  }
  const interrupted = watch.signal.aborted && (await findRun(records, runId));
  if (interrupted) await stopRun(deployment, interrupted, watch.pollMs);

  const result = await readResult(files, accepted);
  if (!result) throw new RunError(`Run ${runId} left no result.`);
  return { type: "ended", result };
}

export async function runInCloud(deployment: Deployment, upload: Upload, options: RunOptions): Promise<Outcome> {
  const { signal } = options;
  const id = randomUUID();
  const stack = `the stack ${deployment.stack} (${deployment.region})`;
  notice(options, `Uploading ${count(upload.files.length, "file")} to ${stack}.`);
  await sendFiles(deployment, submissionPrefix(id, upload), upload, signal).catch((error) => {
    if (!signal.aborted) throw error;
  });
  if (signal.aborted) return { type: "withdrawn" };

  let intake: string | undefined;
  try {
    intake = await submit(deployment, id, upload);
    return await seeThrough(deployment, intake, options);
  } catch (error) {
    const nothingStarted = error instanceof InputError || (!intake && error instanceof AccessError);
    if (!nothingStarted && error instanceof Error) error.message += `\n${mayBeRunning(deployment)}`;
    throw error;
  }
}
