import type { Row } from "../metrics/row.ts";
import type { Diagnosis } from "../run/diagnosis.ts";
import type { Task } from "../task/task.ts";
import { labelsOf } from "./describe-task.ts";
import { maskPersonalText } from "./personal-text.ts";

/** The diagnosis as results show it. The reflection model may cite a row's names, and results get shared. */
export async function maskedDiagnosis(diagnosis: Diagnosis, task: Task, rows: readonly Row[]): Promise<Diagnosis> {
  const allowed = [task.prompt, ...labelsOf(rows)];
  const mask = (text: string) => maskPersonalText(text, rows, allowed);
  const patterns = diagnosis.patterns.map(async (pattern) => ({
    ...pattern,
    name: await mask(pattern.name),
    rootCause: await mask(pattern.rootCause),
    fix: await mask(pattern.fix),
  }));
  const suspects = diagnosis.suspects.map(async (suspect) => ({ ...suspect, why: await mask(suspect.why) }));
  return { ...diagnosis, patterns: await Promise.all(patterns), suspects: await Promise.all(suspects) };
}
