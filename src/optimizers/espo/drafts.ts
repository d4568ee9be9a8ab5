/** Gathers what a proposal job needs from the run, and asks the reflection model for the draft. */
import { RunError } from "../../base/errors.ts";
import type { Row } from "../../metrics/row.ts";
import { describeTask, screeningRulesFor } from "../../reflection/describe-task.ts";
import { readExamples } from "../../reflection/examples.ts";
import type { Example } from "../../reflection/prompts/evidence.ts";
import type { Reflector } from "../../reflection/reflector.ts";
import { withReflector } from "../../reflection/with-reflector.ts";
import type { Draft } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import { candidateById, readCandidates } from "../../scoring/candidates.ts";
import { ONLY_STEP, optimizedSteps, promptOfStep, stepPrompts, withStepPrompt } from "../../task/program.ts";
import type { Task } from "../../task/task.ts";
import { diagnoseErrors } from "./diagnose-errors.ts";
import { espoFacts } from "./facts.ts";
import { firstRoundJobs, type ProposalJob } from "./population.ts";
import { draftProposal } from "./proposal.ts";
import { espoSettingsOf } from "./settings.ts";
import { assignSteps, crossPrograms, stepsAtFault } from "./step-choice.ts";

/**
 * The most errors that `stepToRefine` diagnoses. They fit in one request, and are enough to show which step fails most.
 */
const MAX_ERRORS_FOR_STEP_CHOICE = 20;

export async function jobsOf(run: Run, round: number): Promise<ProposalJob[]> {
  if (round > 0) return (await espoFacts(run).need(`population#${round - 1}`)).next;
  const { patterns } = await run.need("diagnosis");
  const jobs = firstRoundJobs(espoSettingsOf(run.task), patterns.length > 0);
  return run.task.steps ? assignSteps(jobs, stepsAtFault(run.task, patterns)) : jobs;
}

/**
 * Diagnoses the errors again to choose a step. The run's first diagnosis is out of date, because one step's faults hide
 * those of later steps until they are fixed.
 */
async function stepToRefine(reflector: Reflector, task: Task, rows: Row[], prompt: string, errors: Example[]) {
  if (optimizedSteps(task).length === 1) return optimizedSteps(task)[0];
  const maxErrors = espoSettingsOf(task).errors;
  const { patterns } = await diagnoseErrors(reflector, {
    taskDescription: describeTask(task, rows),
    prompt,
    errors: errors.slice(
      0,
      maxErrors === "all" ? MAX_ERRORS_FOR_STEP_CHOICE : Math.min(maxErrors, MAX_ERRORS_FOR_STEP_CHOICE),
    ),
    totalErrors: errors.length,
  });
  return stepsAtFault(task, patterns)[0];
}

/**
 * Returns the job's draft, or undefined if the cap is reached, the parent's training scores are incomplete, or a
 * refinement has no errors to fix. `siblings` are this round's other new prompts, which the draft may not repeat. They
 * are unknown while the jobs run in parallel, so only `admitProposals` passes them.
 */
export async function draftFor(
  run: Run,
  job: ProposalJob | undefined,
  siblings: readonly string[] = [],
): Promise<Draft | undefined> {
  if (!job) throw new RunError("The workflow asked for a proposal that was never planned.");
  const { task } = run;
  const [rows, candidates, diagnosis] = await Promise.all([
    run.rows("train"),
    readCandidates(run, job.round),
    run.need("diagnosis"),
  ]);
  const parent = candidateById(candidates, job.parents[0]);
  const otherParent = job.parents.length > 1 ? candidateById(candidates, job.parents[1]) : undefined;
  const examples = otherParent ? { errors: [], successes: [] } : await readExamples(run, parent.id, rows);
  if (!examples || (job.operator === "refinement" && examples.errors.length === 0)) return undefined;

  const known = [...candidates.map((candidate) => candidate.prompt), ...siblings];
  const { text, step: plannedStep } =
    otherParent && task.steps
      ? crossPrograms(task, [parent.prompt, otherParent.prompt], known)
      : { text: parent.prompt, step: job.step };
  if (text !== parent.prompt && plannedStep === undefined) return { prompt: text, refused: [] };

  return withReflector(run, async (reflector) => {
    const step = plannedStep ?? (await stepToRefine(reflector, task, rows, text, examples.errors)) ?? ONLY_STEP;
    const { prompt, refused } = await draftProposal(reflector, {
      job,
      taskDescription: describeTask(task, rows, step),
      prompt: promptOfStep(task, text, step),
      otherPrompt: otherParent && promptOfStep(task, otherParent.prompt, step),
      otherSteps: stepPrompts(task, text).filter(({ name }) => name !== step),
      diagnosis,
      screen: screeningRulesFor(task, rows, { parent: text, step, known }),
      ...examples,
    });
    return {
      ...(prompt !== undefined && { prompt: withStepPrompt(task, text, step, prompt) }),
      refused: task.steps ? refused.map((rejection) => ({ ...rejection, step })) : refused,
    };
  });
}
