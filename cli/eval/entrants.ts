/** What `espo eval` scores: each prompt on each student. */
import { InputError, type Problem } from "../../src/base/errors.ts";
import { type ModelSpec, modelName } from "../../src/models/model.ts";
import { resolveModel } from "../../src/models/settings.ts";
import { attempt } from "../../src/task/problems.ts";
import type { Task } from "../../src/task/task.ts";
import { readCandidateFile } from "./prompt-file.ts";

export interface Entrant {
  label: string;
  prompt: string;
  student: ModelSpec;
  /** The one that the others are compared with. */
  isReference: boolean;
  /** Gates judge what is proposed, not what it would replace. */
  isGated: boolean;
}

export interface EntrantOptions {
  /** Prompt files. Default: the task's own. */
  prompts?: string[];
  /** A prompt file to compare with, on the task's student. */
  baseline?: string;
  /** Other students, as `provider/model`, to compare with the task's. */
  students?: string[];
}

/** `ownStudent` is false when the task's student cannot be used any more, so there is none to compare with. */
export async function entrantsOf(task: Task, options: EntrantOptions, ownStudent: boolean): Promise<Entrant[]> {
  const { prompts: files = [], baseline: baselineFile, students: names = [] } = options;
  const problems: Problem[] = [];
  const read = (file: string) =>
    attempt(problems, async () => ({ label: file, prompt: await readCandidateFile(task, file) }));
  const baseline = baselineFile === undefined ? undefined : await read(baselineFile);
  const given = (await Promise.all(files.map(read))).filter((prompt) => prompt !== undefined);
  const others = names.flatMap((name) => {
    const resolved = resolveModel(name, "student");
    if ("spec" in resolved) return [resolved.spec];
    problems.push({ file: "--student", ...resolved });
    return [];
  });
  if (problems.length > 0) throw new InputError(problems);

  const prompts = given.length > 0 ? given : [{ label: "the task's prompt", prompt: task.prompt }];
  const on = (student: ModelSpec, { label, prompt }: (typeof prompts)[number]) => ({
    label: others.length > 0 ? `${label} on ${modelName(student)}` : label,
    prompt,
    student,
  });
  const proposed = (others.length > 0 ? others : [task.student]).flatMap((student) =>
    prompts.map((prompt) => on(student, prompt)),
  );
  const old = baseline ?? (others.length > 0 && ownStudent ? prompts[0] : undefined);
  return [
    ...(old ? [{ ...on(task.student, old), isReference: true, isGated: false }] : []),
    ...proposed.map((entrant, place) => ({
      ...entrant,
      isReference: !old && place === 0 && proposed.length > 1,
      isGated: true,
    })),
  ];
}
