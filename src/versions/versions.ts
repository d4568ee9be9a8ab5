/** A task's prompts, numbered from 1. A version never changes. */

import { omit, pick } from "es-toolkit";
import { hashOf } from "../base/hash.ts";
import { type ModelSpec, modelName } from "../models/model.ts";
import type { Verdict } from "../statistics/paired-test.ts";
import { taskKey } from "../store/keys.ts";
import type { Records } from "../store/ports.ts";
import { joinSteps, promptOf as promptOfStep, stepsOf } from "../task/program.ts";
import { sentSchemaOf } from "../task/render.ts";
import type { Task } from "../task/task.ts";

type ModelOptions = Omit<ModelSpec, "provider" | "model" | "price" | "timeoutSeconds">;

export interface StepDefinition {
  name: string;
  role: Task["role"];
  prompt: string;
  input: string | null;
  /** As `provider/model`. Only where the step does not call the student, and then it is sent no history. */
  model?: string;
  modelOptions?: ModelOptions;
}

/** All that it takes to repeat the scored request. */
export interface Definition {
  steps: StepDefinition[];
  /** The `{{variables}}` that have one value for all rows. */
  vars: Record<string, string>;
  /** As `provider/model`. */
  student: string;
  studentOptions: ModelOptions;
  /** The JSON Schema that the provider held the last step's reply to. Absent when the request had none. */
  replySchema?: Task["replySchema"];
}

export interface PromptVersion extends Definition {
  version: number;
  /** `edit` is a change to the prompt file, or to the rest of the request. */
  origin: "first" | "edit" | "run";
  runId: string;
  createdAt: string;
}

/** What one run measured of a version. */
export interface Evidence {
  version: number;
  runId: string;
  at: string;
  testScore: number | null;
  testRows: number;
  /** Against the version that was current. Null for that version itself. */
  verdict: Verdict | null;
  /** The places of the `mustPass` rows that it did not pass. */
  mustPassFailed: string[];
}

const optionsOf = (spec: ModelSpec): ModelOptions => omit(spec, ["provider", "model", "price", "timeoutSeconds"]);

export function definitionOf(task: Task, text: string): Definition {
  const { constants, student } = task;
  const replySchema = sentSchemaOf(task);
  return {
    steps: stepsOf(task).map(({ name, role, input, model }) => ({
      name,
      role,
      prompt: promptOfStep(task, text, name),
      input: input ?? null,
      ...(model && { model: modelName(model), modelOptions: optionsOf(model) }),
    })),
    vars: constants,
    student: modelName(student),
    studentOptions: optionsOf(student),
    ...(replySchema && { replySchema }),
  };
}

/** As a candidate's text. */
export const versionPrompt = ({ steps }: Definition): string =>
  steps.length > 1 ? joinSteps(steps.map(({ name, prompt }) => [name, prompt])) : (steps[0]?.prompt ?? "");

export const definitionIn = (version: Definition): Definition =>
  pick(version, ["steps", "vars", "student", "studentOptions", "replySchema"]);

export const sameDefinition = (a: Definition, b: Definition): boolean =>
  hashOf(definitionIn(a)) === hashOf(definitionIn(b));

/** Padded, so that the order of keys is the order of numbers. */
const padded = (version: number) => String(version).padStart(8, "0");
const versionKey = (name: string, version: number) => taskKey(name, "version", padded(version));

export async function findVersion(records: Records, name: string, version: number): Promise<PromptVersion | undefined> {
  return (await records.get<PromptVersion>(versionKey(name, version)))?.value;
}

export async function listVersions(records: Records, name: string): Promise<PromptVersion[]> {
  return (await records.query<PromptVersion>(taskKey(name).partition, "version#")).map(({ value }) => value);
}

/** A definition that the task already has keeps its number, so adding one twice adds nothing. */
export async function addVersion(
  records: Records,
  name: string,
  draft: Omit<PromptVersion, "version">,
): Promise<number> {
  for (;;) {
    const versions = await listVersions(records, name);
    const known = versions.find((version) => sameDefinition(version, draft));
    if (known) return known.version;
    const version = versions.length + 1;
    if (await records.put(versionKey(name, version), { version, ...draft }, { ifRevision: null })) return version;
  }
}

export async function addEvidence(records: Records, name: string, evidence: Evidence): Promise<void> {
  await records.put(taskKey(name, "evidence", padded(evidence.version), evidence.runId), evidence, {
    ifRevision: null,
  });
}

/** The oldest first. */
export async function listEvidence(records: Records, name: string): Promise<Evidence[]> {
  const stored = await records.query<Evidence>(taskKey(name).partition, "evidence#");
  return stored.map(({ value }) => value).sort((a, b) => a.at.localeCompare(b.at));
}
