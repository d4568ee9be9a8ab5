import { count } from "../../../base/format.ts";
import { mapUntilError } from "../../../base/map-until-error.ts";
import { describeTask } from "../../../reflection/describe-task.ts";
import { readExamples } from "../../../reflection/examples.ts";
import { withReflector } from "../../../reflection/with-reflector.ts";
import { STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import { noDiagnosis } from "../../../run/diagnosis.ts";
import type { Run } from "../../../run/run.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { openingJobs } from "../adaptive/plan-jobs.ts";
import { diagnosisBackground } from "../adaptive/proposal.ts";
import { diagnoseErrors } from "../diagnose-errors.ts";
import { recordDraft } from "../drafts.ts";
import { espoFacts } from "../facts.ts";
import { searchOf } from "../search-of.ts";
import { espoSettingsOf } from "../settings.ts";

async function diagnoseAndOpen(run: Run): Promise<void> {
  const { task } = run;
  const { name, errors: maxErrors } = espoSettingsOf(task);
  const rows = await run.rows("train");
  const examples = (await readExamples(run, STARTING_CANDIDATE_ID, rows)) ?? { errors: [], successes: [] };
  const { errors } = examples;
  const opening =
    name === "espo" ? await espoFacts(run).record("opening", openingJobs(task, rows, errors.length > 0)) : undefined;

  // The rows are stored in a seeded random order, so the first errors are a random sample.
  const sample = maxErrors === "all" ? errors : errors.slice(0, maxErrors);
  const samplePrefix = sample.length < errors.length ? `${sample.length} of ` : "";
  const proposing = opening?.length ? `, and proposing ${count(opening.length, "prompt")}` : "";
  run.ports.report({ type: "phase", phase: `Diagnosing ${samplePrefix}${count(errors.length, "error")}${proposing}` });

  const taskDescription = describeTask(task, rows);
  async function recordDiagnosis() {
    const diagnosis = await withReflector(run, (reflector) =>
      diagnoseErrors(reflector, {
        taskDescription,
        prompt: task.prompt,
        errors: sample,
        totalErrors: errors.length,
        background: opening && diagnosisBackground(task, taskDescription.labels, examples, reflector.roomTokens),
      }),
    );
    await run.record("diagnosis", diagnosis ?? noDiagnosis(errors.length));
  }
  const work = [recordDiagnosis, ...(opening ?? []).map((job) => () => recordDraft(run, job))];
  const { errors: failures } = await mapUntilError(work, task.concurrency, (call) => call());
  if (failures.length > 0) throw failures[0];
}

/** Diagnoses the starting prompt's errors. The default search drafts its opening proposals at the same time. */
export const diagnose: StateHandler = async (run) => {
  if (!(await run.find("diagnosis"))) await diagnoseAndOpen(run);
  return { more: true, round: (await searchOf(run)).firstRound };
};
