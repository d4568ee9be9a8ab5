/** Which prompt a run starts from, and which it is judged against. */
import { hashOf } from "../base/hash.ts";
import type { Records, Stores } from "../store/ports.ts";
import { promptOf as promptOfStep, stepsOf, unfilledIn, withPrompt } from "../task/program.ts";
import type { ProgramStep, Task } from "../task/task.ts";
import { findCurrentVersion, needVersion, updateCurrentVersion } from "./current-version.ts";
import { addVersion, type Definition, definitionOf, type StepDefinition, versionPrompt } from "./versions.ts";

/** How the task's versions stood when a run was frozen. */
export interface VersionState {
  promptFile: string;
  /** The length of the head's list of changes. */
  changes: number;
  /** The current version's prompt, where the run starts from another and must be judged against this. */
  currentPrompt?: string;
}

export interface StartingPoint {
  prompt: string;
  standing: VersionState;
  notes: string[];
}

/** Rows hold values for the variables of today's prompt file and input, and no others. */
const fits = (task: Task, step: ProgramStep, old?: StepDefinition): boolean =>
  old?.name === step.name && old.role === step.role && unfilledIn(task, step, old.prompt).length === 0;

function canRun(task: Task, version: Definition): boolean {
  const steps = stepsOf(task);
  return steps.length === version.steps.length && steps.every((step, at) => fits(task, step, version.steps[at]));
}

const fileHash = (task: Task, { name }: ProgramStep): string =>
  hashOf(task.steps ? [name, promptOfStep(task, task.prompt, name)] : task.prompt);

/** The steps of `latest` whose files have merely fallen behind. An edit replaces its own step, and no other. */
function newerSteps(task: Task, latest: Definition, seenFiles: string): StepDefinition[] {
  return stepsOf(task).flatMap((step) => {
    const file = promptOfStep(task, task.prompt, step.name);
    const old = latest.steps.find((old) => fits(task, step, old));
    if (!old || old.prompt === file || !seenFiles.includes(fileHash(task, step))) return [];
    return task.keep.some((passage) => file.includes(passage) && !old.prompt.includes(passage)) ? [] : [old];
  });
}

/** `task.prompt` is the prompt file. Writes nothing. */
export async function chooseStart(records: Records | undefined, task: Task): Promise<StartingPoint> {
  const promptFile = stepsOf(task)
    .map((step) => fileHash(task, step))
    .join(" ");
  const head = records && (await findCurrentVersion(records, task.name));
  if (!head) return { prompt: task.prompt, standing: { promptFile, changes: 1 }, notes: [] };

  const current = await needVersion(records, task.name, head.current);
  const latest = head.edit === undefined ? current : await needVersion(records, task.name, head.edit);
  const newer = newerSteps(task, latest, head.promptFile);
  const prompt = newer.reduce((text, step) => withPrompt(task, text, step.name, step.prompt), task.prompt);
  const standing: VersionState = { promptFile, changes: head.changes.length };
  const notes =
    newer.length > 0 && prompt === versionPrompt(latest)
      ? [`The run starts from version ${latest.version}, which is newer than the prompt file.`]
      : newer.map(
          ({ name }) => `The step "${name}" starts from version ${latest.version}, which is newer than its file.`,
        );

  if (prompt === versionPrompt(current)) return { prompt, standing, notes };
  if (!canRun(task, current)) {
    const other =
      task.steps || current.steps.length > 1 ? "other steps, roles or variables" : "another role or other variables";
    notes.push(
      `Version ${current.version}, the current one, has ${other}, so the winner is judged against the edited prompt.`,
    );
    return { prompt, standing, notes };
  }
  notes.push(
    `The run starts from the edited prompt, and its winner is judged against version ${current.version}, the current one.`,
  );
  return { prompt, standing: { ...standing, currentPrompt: versionPrompt(current) }, notes };
}

/** `task.prompt` is the starting prompt. A task's first becomes current, and any other is only proposed. */
export async function recordStart(
  stores: Stores,
  task: Task,
  standing: VersionState,
  runId: string,
  at: string,
): Promise<number> {
  const origin = (await findCurrentVersion(stores.records, task.name)) ? "edit" : "first";
  const version = await addVersion(stores.records, task.name, {
    ...definitionOf(task, task.prompt),
    origin,
    runId,
    createdAt: at,
  });
  const { promptFile } = standing;
  await updateCurrentVersion(stores, task.name, (head) => {
    if (!head)
      return {
        current: version,
        earlier: [],
        rolledBack: [],
        promptFile,
        changes: [{ action: "first", version, at, runId }],
      };
    // Someone has promoted or rolled back since the run was frozen, and that choice is the newer.
    if (head.changes.length !== standing.changes) return undefined;
    return { ...head, promptFile, edit: version === head.current ? undefined : version };
  });
  return version;
}
