/** A task that cannot run leaves its errors where its results would be. */

import { hashOf } from "../../base/hash.ts";
import { describeFailure } from "../../states/record-failure.ts";
import { FORMAT_VERSION } from "../../store/format.ts";
import { isFilePath } from "../../store/rules.ts";
import { safeName } from "../../task/name.ts";
import { announce } from "../outbox.ts";
import { leave, markHandled } from "./folders.ts";
import type { IntakePorts } from "./ports.ts";
import { folderName, type IntakeState, isSubmission, type Move } from "./state.ts";

/** An execution's cause holds 32,768 characters. */
const MAX_CAUSE = 8000;

/** Named after the folder, because a bad task may have no name, or another's. */
function errorsPath(prefix: string): string {
  const folder = folderName(prefix);
  const usable = isFilePath(`results/${folder}`) && Buffer.byteLength(folder) <= 255;
  const file = isSubmission(prefix) ? `errors-${prefix.split("/")[1]}.txt` : "errors.txt";
  return `results/${usable ? folder : safeName(folder)}/${file}`;
}

export async function clearErrors({ files, uploads }: IntakePorts, prefix: string): Promise<void> {
  // Deleting what is not there would still add a delete marker.
  if (isSubmission(prefix) || (await files.read(errorsPath(prefix))) === undefined) return;
  await uploads.remove(errorsPath(prefix));
}

export async function refuseTask(
  ports: IntakePorts,
  state: IntakeState,
  execution: string,
  { name: error, message }: { name: string; message: string },
): Promise<Move> {
  const path = errorsPath(state.prefix);
  const location = ports.files.locate(path);
  await ports.files.write(path, `${message}\n`);
  await announce(ports, {
    formatVersion: FORMAT_VERSION,
    id: `refused-${hashOf([state.prefix, state.seen, message])}`,
    name: safeName(folderName(state.prefix)),
    kind: "run",
    status: "refused",
    runId: null,
    attempt: null,
    verdict: null,
    promotion: null,
    drift: null,
    costUsd: 0,
    unconfirmedUsd: 0,
    error,
    location,
  });
  await markHandled(ports, state);
  const cause = message.length > MAX_CAUSE ? `${message.slice(0, MAX_CAUSE)}...\nThe rest is in ${location}.` : message;
  return leave(ports, state, execution, { next: "refuse", error, cause });
}

/** For a step that kept failing, as when a task is too large for the function's memory. */
export function giveUp(ports: IntakePorts, state: IntakeState, execution: string, failure: unknown): Promise<Move> {
  const { name, message } = describeFailure(failure);
  const text = `The task could not be started (${name}): ${message}\nUpload or submit it again.`;
  return refuseTask(ports, state, execution, { name: "IntakeFailed", message: text });
}
