/** Chooses the proposals of each round of the default search, and skips those that cannot help this prompt. */
import { maxBy } from "es-toolkit";
import type { Row } from "../../../metrics/row.ts";
import { wordCount } from "../../../reflection/passages.ts";
import { isLongPrompt } from "../../../reflection/reply-forms.ts";
import { STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import type { ErrorPattern } from "../../../run/diagnosis.ts";
import { ONLY_STEP, optimizedSteps, promptOfStep } from "../../../task/program.ts";
import type { Task } from "../../../task/task.ts";
import { numberJobs, OPENING_ROUND, type ProposalJob, type UnnumberedJob } from "../jobs.ts";
import type { Operator } from "../prompts/strategies.ts";
import { chosenStrategies, espoSettingsOf, type StrategyName } from "../settings.ts";
import { assignSteps, stepsAtFault } from "../step-choice.ts";
import type { Runner } from "./standings.ts";

/** A shorter prompt has nothing to cut: it fails for what it lacks. */
const MIN_WORDS_TO_CUT = 100;

const job = (operator: Operator, parent: string, variant = 0): UnnumberedJob => ({
  operator,
  variant,
  parents: [parent],
});

const jobsIf = <T>(condition: unknown, ...items: T[]): T[] => (condition ? items : []);

const uses = (task: Task, strategy: StrategyName) => chosenStrategies(espoSettingsOf(task)).includes(strategy);

/** The step with the most to cut. */
function longestStep(task: Task, text: string) {
  const steps = optimizedSteps(task).map((step) => ({ step, prompt: promptOfStep(task, text, step) }));
  const { step = ONLY_STEP, prompt = text } = maxBy(steps, ({ prompt }) => wordCount(prompt)) ?? {};
  return { prompt, at: task.steps ? { step } : {} };
}

/** Rules and examples come from expected answers, which a program's steps lack. A long prompt is only ever edited. */
const learnsFromAnswers = (task: Task, rows: readonly Row[], prompt: string) =>
  uses(task, "factual-injection") && !task.steps && !isLongPrompt(prompt) && rows.some(({ answer }) => answer !== "");

export function openingJobs(task: Task, rows: readonly Row[], hasErrors: boolean): ProposalJob[] {
  const { prompt, at } = longestStep(task, task.prompt);
  const isAskedFor = Array.isArray(espoSettingsOf(task).strategies);
  const isWorthCutting = wordCount(prompt) >= MIN_WORDS_TO_CUT || !hasErrors || isAskedFor;
  const cuts = (["consolidation", "ablation"] as const).filter((strategy) => isWorthCutting && uses(task, strategy));
  return numberJobs(OPENING_ROUND, [
    ...jobsIf(
      hasErrors && learnsFromAnswers(task, rows, prompt),
      job("rule-induction", STARTING_CANDIDATE_ID, 0),
      job("rule-induction", STARTING_CANDIDATE_ID, 1),
    ),
    ...cuts.map((strategy) => ({ ...job(strategy, STARTING_CANDIDATE_ID), ...at })),
  ]);
}

export interface Standing {
  leader: Runner;
  leaderHasErrors: boolean;
  partner: Runner | undefined;
}

function rewordingJobs(task: Task, leader: Runner): UnnumberedJob[] {
  const { prompt, at } = longestStep(task, leader.prompt);
  const isWorthRewording = leader.id !== STARTING_CANDIDATE_ID && !isLongPrompt(prompt);
  return jobsIf(isWorthRewording && uses(task, "consolidation"), { ...job("rewording", leader.id), ...at });
}

/** The jobs of round 0. One always starts again from the user's prompt, in case the opening led somewhere poor. */
export function diagnosedJobs(
  task: Task,
  rows: readonly Row[],
  patterns: readonly ErrorPattern[],
  { leader, leaderHasErrors }: Standing,
): ProposalJob[] {
  if (patterns.length === 0) return [];
  const isStartLeading = leader.id === STARTING_CANDIDATE_ID;
  const isLong = isLongPrompt(longestStep(task, task.prompt).prompt);
  const revisions = [
    ...jobsIf(!isLong, job("diagnostic-revision", STARTING_CANDIDATE_ID, 1)),
    ...jobsIf(isLong || isStartLeading, job("diagnostic-revision", STARTING_CANDIDATE_ID, 0)),
  ];
  const jobs = [
    ...jobsIf(uses(task, "diagnostic-revision"), ...revisions),
    ...jobsIf(leaderHasErrors && uses(task, "factual-injection"), job("factual-injection", leader.id)),
    ...jobsIf(leaderHasErrors && learnsFromAnswers(task, rows, leader.prompt), job("illustration", leader.id)),
  ];
  return numberJobs(0, [
    ...(task.steps ? assignSteps(jobs, stepsAtFault(task, patterns)) : jobs),
    ...jobsIf(leaderHasErrors && !isStartLeading, job("refinement", leader.id)),
    ...rewordingJobs(task, leader),
  ]);
}

/** The jobs of each round after round 0. */
export function refiningJobs(task: Task, round: number, { leader, leaderHasErrors, partner }: Standing): ProposalJob[] {
  if (!leaderHasErrors) return [];
  return numberJobs(round, [
    job("refinement", leader.id),
    ...(partner ? [{ operator: "cross-pollination" as const, variant: 0, parents: [leader.id, partner.id] }] : []),
    ...rewordingJobs(task, leader),
  ]);
}
