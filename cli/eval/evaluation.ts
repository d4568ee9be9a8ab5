/** Implements `espo eval`, which scores and compares prompts or students without optimizing. */

import { meanBy, median } from "es-toolkit";
import { InputError } from "../../src/base/errors.ts";
import { count, percent } from "../../src/base/format.ts";
import { BATCH_IGNORED } from "../../src/batch/notes.ts";
import { isErrorScore } from "../../src/metrics/grade.ts";
import type { Row } from "../../src/metrics/row.ts";
import { scoreOfRows } from "../../src/metrics/set-score.ts";
import { modelName } from "../../src/models/model.ts";
import type { ResultUsage, TestedPrompt } from "../../src/results/result.ts";
import { unansweredIn } from "../../src/results/verdict.ts";
import type { Ports } from "../../src/run/ports.ts";
import { type PairedComparison, pairedTest, type TestVerdict, verdictOf } from "../../src/statistics/paired-test.ts";
import { FORMAT_VERSION } from "../../src/store/format.ts";
import { promptLength } from "../../src/task/prompt-text.ts";
import { type LoadedTask, SPLITS, type Split, type Task } from "../../src/task/task.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { findCurrentVersion, requireVersion } from "../../src/versions/current-version.ts";
import { versionPrompt } from "../../src/versions/versions.ts";
import { type LaptopOptions, withLaptop } from "../laptop.ts";
import { scoreTargets } from "./scoring.ts";
import { type EvalTarget, type EvalTargetOptions, evalTargetsOf } from "./targets.ts";

export interface EvaluationOptions extends EvalTargetOptions {
  /** Default: "test". */
  split?: Split | "all";
  /** Fails the evaluation if a prompt scores less than this, from 0 to 1. The baseline is exempt. */
  failUnder?: number;
  /** Fails the evaluation if a prompt's verdict is `worse` against the reference, which is normally the baseline. */
  failIfWorse?: boolean;
  maxCostUsd?: number;
}

export interface EvaluatedPrompt {
  label: string;
  prompt: string;
  student: string;
  isReference: boolean;
  score: number;
  length: number;
  usdPerThousandCalls: number;
  medianLatencyMs: number;
  unanswered: TestedPrompt["unanswered"];
  /** The paired test against the reference. Null for the reference itself, or if there is no reference. */
  comparison: (PairedComparison & { verdict: TestVerdict }) | null;
  /** The source locations of the `mustPass` rows that the prompt failed. */
  mustPassFailed: string[];
}

export interface Evaluation {
  formatVersion: number;
  name: string;
  split: Split | "all";
  rows: number;
  mustPassRows: number;
  results: EvaluatedPrompt[];
  passed: boolean;
  /** One sentence for each check that a prompt failed: `failUnder`, `failIfWorse` or the `mustPass` rows. */
  failures: string[];
  startedAt: string;
  usage: ResultUsage;
  notes: string[];
}

const inputError = (file: string, cause: string, fix: string) => new InputError([{ file, cause, fix }]);

/**
 * Loads the task. If that fails, as it does when the task's student has been retired, tries again with the first of
 * `students`, so that the user can still evaluate a replacement.
 */
async function loadForEvaluation(path: string, { students = [], maxCostUsd }: EvaluationOptions) {
  try {
    return { loaded: await loadTask(path, { overrides: { maxCostUsd } }), hasTaskStudent: true };
  } catch (error) {
    if (!(error instanceof InputError) || students.length === 0) throw error;
    const loaded = await loadTask(path, { overrides: { maxCostUsd, student: students[0] } });
    return {
      loaded: { ...loaded, notes: [`The task's own student is left out. ${error.message}`, ...loaded.notes] },
      hasTaskStudent: false,
    };
  }
}

/**
 * Warns if the current version is not among the scored prompts. A promotion does not update the prompt file, so the
 * user could mistake the file's score for the score in production.
 */
async function currentVersionNotes({ records }: Ports, { name }: Task, targets: EvalTarget[]): Promise<string[]> {
  const pointer = await findCurrentVersion(records, name);
  if (!pointer) return [];
  const currentPrompt = versionPrompt(await requireVersion(records, name, pointer.current));
  if (targets.some(({ prompt }) => prompt === currentPrompt)) return [];
  return [
    `Version ${pointer.current}, which applications read, was not scored. Save it with "espo prompt get ${name} > current.md", and pass that file as --prompt or --baseline.`,
  ];
}

function rowsOf(loaded: LoadedTask, split: Split | "all"): Row[] {
  const rows = SPLITS.filter((name) => split === "all" || split === name).flatMap((name) => loaded.rows[name]);
  if (rows.length === 0)
    throw inputError("--split", `The task has no ${split} rows.`, "Choose train, validation, test or all.");
  return rows;
}

function gateFailuresOf(
  { label, score, comparison, mustPassFailed }: EvaluatedPrompt,
  options: EvaluationOptions,
): string[] {
  const { failUnder = 0, failIfWorse } = options;
  return [
    // The tolerance keeps a rounding error from failing a score that equals the threshold.
    score < failUnder - 1e-9 && `${label} scores ${percent(score)}, under ${percent(failUnder)}.`,
    failIfWorse &&
      comparison?.verdict === "worse" &&
      `${label} is worse, by ${(-100 * comparison.gain).toFixed(1)} points.`,
    mustPassFailed.length > 0 &&
      `${label} fails ${count(mustPassFailed.length, "mustPass row")}: ${mustPassFailed.join(", ")}.`,
  ].filter((failure) => typeof failure === "string");
}

export async function evaluateTask(
  path: string,
  options: EvaluationOptions,
  laptop: LaptopOptions,
): Promise<Evaluation> {
  const { split = "test", failUnder = 0 } = options;
  if (!(failUnder >= 0 && failUnder <= 1))
    throw inputError("--fail-under", "Scores run from 0 to 1.", "Write it as 0.85, or as 85%.");
  const { loaded, hasTaskStudent } = await loadForEvaluation(path, options);
  const { task, mustPass } = loaded;
  const rows = rowsOf(loaded, split);
  const targets = await evalTargetsOf(task, options, hasTaskStudent);
  const reference = targets.find((target) => target.isReference);
  if (options.failIfWorse && !reference)
    throw inputError("--fail-if-worse", "There is nothing to compare with.", "Add --baseline FILE.");

  const { versionNotes, ...scoring } = await withLaptop(loaded, laptop, async (ports) => ({
    versionNotes: await currentVersionNotes(ports, task, targets),
    ...(await scoreTargets(loaded, targets, [...rows, ...mustPass], ports)),
  }));
  const scoresOf = (index: number) => scoring.scores[index]?.slice(0, rows.length) ?? [];
  const results = targets.map(({ label, prompt, student, isReference }, index): EvaluatedPrompt => {
    const scores = scoresOf(index);
    const comparison =
      reference && !isReference && pairedTest(scoresOf(targets.indexOf(reference)), scores, { seed: task.seed });
    const lengths = { baseline: promptLength(reference?.prompt ?? prompt), winner: promptLength(prompt) };
    const failed = mustPass.filter((_, row) =>
      isErrorScore(task.metric, scoring.scores[index]?.[rows.length + row]?.score ?? 0),
    );
    return {
      label,
      prompt,
      student: modelName(student),
      isReference,
      score: scoreOfRows(scores),
      length: lengths.winner,
      usdPerThousandCalls: 1000 * meanBy(scores, ({ usd }) => usd),
      medianLatencyMs: median(scores.map(({ latencyMs }) => latencyMs)),
      unanswered: unansweredIn(scores),
      comparison: comparison ? { ...comparison, verdict: verdictOf(comparison, lengths) } : null,
      mustPassFailed: failed.map((row) => row.source),
    };
  });

  const failures = results
    .filter((_, index) => targets[index]?.isGated)
    .flatMap((result) => gateFailuresOf(result, options));
  return {
    formatVersion: FORMAT_VERSION,
    name: task.name,
    split,
    rows: rows.length,
    mustPassRows: mustPass.length,
    results,
    passed: failures.length === 0,
    failures,
    startedAt: new Date(scoring.startedAt).toISOString(),
    usage: scoring.usage,
    notes: [...loaded.notes, ...(loaded.task.batch ? [BATCH_IGNORED] : []), ...versionNotes, ...scoring.warnings],
  };
}
