/** Gathers what a proposal job needs from the run, and asks the reflection model for the draft. */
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
import type { ProposalJob } from "./jobs.ts";
import { searchOf } from "./search-of.ts";
import { espoSettingsOf } from "./settings.ts";
import { crossPrograms, stepsAtFault } from "./step-choice.ts";

/**
 * The most errors that `stepToRefine` diagnoses. They fit in one request, and are enough to show which step fails most.
 */
const MAX_ERRORS_FOR_STEP_CHOICE = 20;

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
  job: ProposalJob,
  siblings: readonly string[] = [],
): Promise<Draft | undefined> {
  const { task } = run;
  const [rows, candidates, search] = await Promise.all([
    run.rows("train"),
    readCandidates(run, job.round),
    searchOf(run),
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
    const { prompt, refused } = await search.propose(run, reflector, {
      job,
      taskDescription: describeTask(task, rows, step),
      prompt: promptOfStep(task, text, step),
      otherPrompt: otherParent && promptOfStep(task, otherParent.prompt, step),
      otherSteps: stepPrompts(task, text).filter(({ name }) => name !== step),
      screen: screeningRulesFor(task, rows, { parent: text, step, known }),
      ...examples,
    });
    return {
      ...(prompt !== undefined && { prompt: withStepPrompt(task, text, step, prompt) }),
      refused: task.steps ? refused.map((rejection) => ({ ...rejection, step })) : refused,
    };
  });
}

export async function recordDraft(run: Run, job: ProposalJob): Promise<void> {
  await espoFacts(run).once(
    `draft#${job.round}#${job.slot}`,
    async () => (await draftFor(run, job)) ?? { refused: [] },
  );
}
