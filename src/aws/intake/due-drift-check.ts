/** Whether an unchanged task's drift check is due, and the check as a run that intake can start. */
import { mapValues, omit, pick } from "es-toolkit";
import { hashOf } from "../../base/hash.ts";
import { DAY_MS } from "../../base/time.ts";
import { type Reference, referenceFor } from "../../drift/reference.ts";
import { DRIFT_CHECK } from "../../drift/result.ts";
import { estimateCallCosts } from "../../forecast/estimate.ts";
import { type ModelSpec, modelName } from "../../models/model.ts";
import { findSnapshot, readRows, type Snapshot, writeRows, writeSnapshot } from "../../run/snapshot.ts";
import { findRun, isFinished, type RunRecord, statusKey } from "../../run/status.ts";
import { taskKey } from "../../store/keys.ts";
import { putOnce } from "../../store/update.ts";
import type { LoadedTask, Task } from "../../task/task.ts";
import { findCurrentVersion, needVersion } from "../../versions/current-version.ts";
import { type PromptVersion, versionPrompt } from "../../versions/versions.ts";
import type { CloudPorts } from "../ports.ts";
import { excessesOf, lowered } from "../task-limits.ts";
import type { Admission } from "./admission.ts";

/** Half a day short, so that the seventh night's tick is never just too early. */
const WEEK_MS = 6.5 * DAY_MS;

interface LastCheck {
  runId: string;
  version: number;
}

const lastCheckKey = (name: string) => taskKey(name, "last-check");

/** The request and the scoring are the reference's. The caps, the price and the time-out are today's. */
function checkTask({ limits }: CloudPorts, source: Snapshot, version: PromptVersion, today: Task): Snapshot["task"] {
  const renewed = (old: ModelSpec, now?: ModelSpec): ModelSpec =>
    now && modelName(now) === modelName(old) ? { ...old, ...pick(now, ["price", "timeoutSeconds"]) } : old;
  const student = renewed(source.task.student, today.student);
  const steps = source.task.steps?.map(({ model, ...step }) =>
    model ? { ...step, model: renewed(model, today.steps?.find(({ name }) => name === step.name)?.model) } : step,
  );
  const task = {
    ...omit(source.task, ["maxCalls"]),
    ...pick(today, ["maxCostUsd", "maxCalls", "concurrency"]),
    prompt: versionPrompt(version),
    ...(steps && { steps }),
    student,
    // A check never reflects, so no other model may take a GPU or fail its preflight.
    reflection: student,
  };
  return { ...task, ...lowered(task, excessesOf(task, limits)), reflection: student };
}

async function freezeCheck(ports: CloudPorts, runId: string, reference: Reference, frozen: Snapshot, now: number) {
  const { records, files } = ports;
  const { task, check } = frozen;
  const test = await readRows(files, reference.sourceId, reference.split, 0, reference.rows);
  const rows = { train: [], validation: [], test, mustPass: [] };
  const costs = { ...estimateCallCosts(task, task.student, test), reflection: 0, reflectionWorst: 0 };
  await writeRows(files, runId, rows);
  await writeSnapshot(files, runId, { ...frozen, rows: mapValues(rows, (split) => split.length), costs });
  const record: RunRecord = { runId, name: task.name, kind: DRIFT_CHECK, status: "created", createdAt: now };
  await putOnce(records, statusKey(runId), record);
  await records.put(lastCheckKey(task.name), { runId, version: check?.version });
}

export async function dueCheck(
  ports: CloudPorts,
  { task, places }: LoadedTask,
  { lastRunAt, requestedAt }: { lastRunAt: number; requestedAt: number },
): Promise<Admission | string> {
  const { records, files } = ports;
  const { name } = task;
  const head = await findCurrentVersion(records, name);
  if (!head) return "The task has no current version.";
  const last = (await records.get<LastCheck>(lastCheckKey(name)))?.value;
  const lastCheck = last && (await findRun(records, last.runId));
  const isRecent = (time: number) => requestedAt - time < WEEK_MS;
  const chosenAt = Date.parse(head.changes.at(-1)?.at ?? "");
  if (isRecent(lastRunAt) || isRecent(chosenAt)) return "Nothing has changed.";

  const recent = lastCheck && last.version === head.current && isRecent(lastCheck.createdAt) ? lastCheck : undefined;
  if (isFinished(recent?.status) || recent?.status === "stopped") return "Nothing has changed.";

  const version = await needVersion(records, name, head.current);
  const reference = await referenceFor(ports, name, version);
  const source = reference && (await findSnapshot(files, reference.sourceId));
  if (!source) return "Nothing has changed, and the current version has too few rows for a drift check.";

  const runId = recent?.runId ?? hashOf([DRIFT_CHECK, name, version.version, last?.runId ?? null]).slice(0, 12);
  const frozen: Snapshot = {
    ...source,
    task: checkTask(ports, source, version, task),
    standing: omit(source.standing, ["currentPrompt"]),
    places,
    notes: [],
    check: { version: version.version },
  };
  return {
    name,
    runId,
    capUsd: frozen.task.maxCostUsd,
    freeze: (now) => freezeCheck(ports, runId, reference, frozen, now),
  };
}
