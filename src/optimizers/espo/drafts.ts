import { RunError } from "../../base/errors.ts";
import type { Row } from "../../metrics/row.ts";
import { readExamples } from "../../reflection/examples.ts";
import type { Example } from "../../reflection/prompts/evidence.ts";
import { describeTask, screenFor, withReflector } from "../../reflection/reflection.ts";
import type { Reflector } from "../../reflection/reflector.ts";
import type { Draft } from "../../run/candidate.ts";
import type { Run } from "../../run/run.ts";
import { candidateById, readCandidates } from "../../scoring/candidates.ts";
import { ONLY_STEP, optimizedSteps, promptOf, stepPrompts, withPrompt } from "../../task/program.ts";
import type { Task } from "../../task/task.ts";
import { diagnoseErrors } from "./diagnosis.ts";
import { espoFacts } from "./facts.ts";
import { type Job, seedJobs } from "./population.ts";
import { draftProposal } from "./proposal.ts";
import { espoSettingsOf } from "./settings.ts";
import { crossing, spreadOver, stepsAtFault } from "./step-choice.ts";

/** Enough to tell which step fails most, in one request. */
const MAX_ERRORS_TO_PLACE = 20;

export async function jobsOf(run: Run, round: number): Promise<Job[]> {
  if (round > 0) return (await espoFacts(run).need(`population#${round - 1}`)).next;
  const { patterns } = await run.need("diagnosis");
  const jobs = seedJobs(espoSettingsOf(run.task), patterns.length > 0);
  return run.task.steps ? spreadOver(jobs, stepsAtFault(run.task, patterns)) : jobs;
}

/** The first diagnosis will not do: one step's faults hide those of the steps after it until they are mended. */
async function stepToRefine(reflector: Reflector, task: Task, rows: Row[], prompt: string, errors: Example[]) {
  if (optimizedSteps(task).length === 1) return optimizedSteps(task)[0];
  const most = espoSettingsOf(task).errors;
  const { patterns } = await diagnoseErrors(reflector, {
    brief: describeTask(task, rows),
    prompt,
    errors: errors.slice(0, most === "all" ? MAX_ERRORS_TO_PLACE : Math.min(most, MAX_ERRORS_TO_PLACE)),
    totalErrors: errors.length,
  });
  return stepsAtFault(task, patterns)[0];
}

/** `siblings` are prompts of the same round, which a job in the parallel Map cannot know yet. */
export async function draftFor(
  run: Run,
  job: Job | undefined,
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
  const other = job.parents.length > 1 ? candidateById(candidates, job.parents[1]) : undefined;
  const examples = other ? { errors: [], successes: [] } : await readExamples(run, parent.id, rows);
  if (!examples || (job.operator === "refinement" && examples.errors.length === 0)) return undefined;

  const known = [...candidates.map((candidate) => candidate.prompt), ...siblings];
  const { text, step: planned } =
    other && task.steps
      ? crossing(task, [parent.prompt, other.prompt], known)
      : { text: parent.prompt, step: job.step };
  if (text !== parent.prompt && planned === undefined) return { prompt: text, refused: [] };

  return withReflector(run, async (reflector) => {
    const step = planned ?? (await stepToRefine(reflector, task, rows, text, examples.errors)) ?? ONLY_STEP;
    const { prompt, refused } = await draftProposal(reflector, {
      job,
      brief: describeTask(task, rows, step),
      prompt: promptOf(task, text, step),
      otherPrompt: other && promptOf(task, other.prompt, step),
      otherSteps: stepPrompts(task, text).filter(({ name }) => name !== step),
      diagnosis,
      screen: screenFor(task, rows, { parent: text, step, known }),
      ...examples,
    });
    return {
      ...(prompt !== undefined && { prompt: withPrompt(task, text, step, prompt) }),
      refused: task.steps ? refused.map((refusal) => ({ ...refusal, step })) : refused,
    };
  });
}
