import { count } from "../../../base/format.ts";
import { describeTask } from "../../../reflection/describe-task.ts";
import { readExamples } from "../../../reflection/examples.ts";
import { withReflector } from "../../../reflection/with-reflector.ts";
import { STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import { type Diagnosis, noDiagnosis } from "../../../run/diagnosis.ts";
import type { Run } from "../../../run/run.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { diagnosisBackground } from "../adaptive/proposal.ts";
import { diagnoseErrors } from "../diagnose-errors.ts";
import { espoFacts } from "../facts.ts";
import { espoSettingsOf } from "../settings.ts";

async function diagnoseStartingPrompt(run: Run): Promise<Diagnosis> {
  const { task } = run;
  const { name, errors: maxErrors } = espoSettingsOf(task);
  const rows = await run.rows("train");
  const examples = (await readExamples(run, STARTING_CANDIDATE_ID, rows)) ?? { errors: [], successes: [] };
  const { errors } = examples;
  const isAdaptive = name === "espo" && (await espoFacts(run).record("adaptive", true));

  // The rows are stored in a seeded random order, so the first errors are a random sample.
  const sample = maxErrors === "all" ? errors : errors.slice(0, maxErrors);
  const samplePrefix = sample.length < errors.length ? `${sample.length} of ` : "";
  run.ports.report({ type: "phase", phase: `Diagnosing ${samplePrefix}${count(errors.length, "error")}` });

  const taskDescription = describeTask(task, rows);
  const diagnosis = await withReflector(run, (reflector) =>
    diagnoseErrors(reflector, {
      taskDescription,
      prompt: task.prompt,
      errors: sample,
      totalErrors: errors.length,
      ...(isAdaptive && {
        background: diagnosisBackground(task, taskDescription.labels, examples, reflector.roomTokens),
      }),
    }),
  );
  return diagnosis ?? noDiagnosis(errors.length);
}

export const diagnose: StateHandler = async (run) => {
  await run.once("diagnosis", () => diagnoseStartingPrompt(run));
  return { more: true, round: 0 };
};
