/** Chooses the proposals of each round of the default search, and skips those that cannot help this prompt. */
import { maxBy } from "es-toolkit";
import { wordCount } from "../../../reflection/passages.ts";
import { isLongPrompt } from "../../../reflection/reply-forms.ts";
import { STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import type { Diagnosis } from "../../../run/diagnosis.ts";
import { ONLY_STEP, optimizedSteps, promptOfStep } from "../../../task/program.ts";
import type { Task } from "../../../task/task.ts";
import { numberJobs, type ProposalJob, type UnnumberedJob } from "../jobs.ts";
import type { Operator } from "../prompts/strategies.ts";
import { chosenStrategies, espoSettingsOf } from "../settings.ts";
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

const uses = (task: Task, strategy: Operator) =>
  chosenStrategies(espoSettingsOf(task)).some((name) => name === strategy);

/** The step with the most to cut. */
function longestStep(task: Task, text: string) {
  const steps = optimizedSteps(task).map((step) => ({ step, prompt: promptOfStep(task, text, step) }));
  const { step = ONLY_STEP, prompt = text } = maxBy(steps, ({ prompt }) => wordCount(prompt)) ?? {};
  return { prompt, at: task.steps ? { step } : {} };
}

function cuttingJobs(task: Task, hasErrors: boolean): UnnumberedJob[] {
  const { prompt, at } = longestStep(task, task.prompt);
  const isAskedFor = Array.isArray(espoSettingsOf(task).strategies);
  const isWorthCutting = wordCount(prompt) >= MIN_WORDS_TO_CUT || !hasErrors || isAskedFor;
  return (["consolidation", "ablation"] as const)
    .filter((strategy) => isWorthCutting && uses(task, strategy))
    .map((strategy) => ({ ...job(strategy, STARTING_CANDIDATE_ID), ...at }));
}

/** The jobs of round 0. Each strategy's second variant writes so much that it does not suit a long prompt's edits. */
export function firstJobs(task: Task, { patterns, coverage }: Diagnosis): ProposalJob[] {
  const hasErrors = coverage.errors > 0;
  const isShort = !isLongPrompt(longestStep(task, task.prompt).prompt);
  const fixes = [
    ...jobsIf(isShort, job("diagnostic-revision", STARTING_CANDIDATE_ID, 1)),
    job("diagnostic-revision", STARTING_CANDIDATE_ID, 0),
    job("factual-injection", STARTING_CANDIDATE_ID, 0),
    ...jobsIf(isShort, job("factual-injection", STARTING_CANDIDATE_ID, 1)),
  ].filter(({ operator }) => hasErrors && uses(task, operator));
  return numberJobs(0, [
    ...(task.steps ? assignSteps(fixes, stepsAtFault(task, patterns)) : fixes),
    ...cuttingJobs(task, hasErrors),
  ]);
}

interface Standing {
  leader: Runner;
  leaderHasErrors: boolean;
  partner: Runner | undefined;
}

function rewordingJobs(task: Task, leader: Runner): UnnumberedJob[] {
  const { prompt, at } = longestStep(task, leader.prompt);
  return jobsIf(!isLongPrompt(prompt) && uses(task, "consolidation"), { ...job("rewording", leader.id), ...at });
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
