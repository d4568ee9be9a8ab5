import { count } from "../../../base/format.ts";
import { describeTask } from "../../../reflection/describe-task.ts";
import { readExamples } from "../../../reflection/examples.ts";
import { withReflector } from "../../../reflection/with-reflector.ts";
import { STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import { noDiagnosis } from "../../../run/diagnosis.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { diagnoseErrors } from "../diagnose-errors.ts";
import { scoreAhead } from "../score-ahead.ts";
import { espoSettingsOf } from "../settings.ts";

export const diagnose: StateHandler = async (run) => {
  await run.once("diagnosis", async () => {
    const { task } = run;
    const maxErrors = espoSettingsOf(task).errors;
    const rows = await run.rows("train");
    const errors = (await readExamples(run, STARTING_CANDIDATE_ID, rows))?.errors ?? [];
    // The rows are stored in a seeded random order, so the first errors are a random sample.
    const sample = maxErrors === "all" ? errors : errors.slice(0, maxErrors);
    const samplePrefix = sample.length < errors.length ? `${sample.length} of ` : "";
    run.ports.report({ type: "phase", phase: `Diagnosing ${samplePrefix}${count(errors.length, "error")}` });
    const diagnosing = withReflector(run, (reflector) =>
      diagnoseErrors(reflector, {
        taskDescription: describeTask(task, rows),
        prompt: task.prompt,
        errors: sample,
        totalErrors: errors.length,
      }),
    );
    const scoring = scoreAhead(run, errors.length);
    // Wait for both before throwing, so that a failure in one does not abandon a paid call of the other.
    await Promise.allSettled([diagnosing, scoring]);
    const [diagnosis] = await Promise.all([diagnosing, scoring]);
    return diagnosis ?? noDiagnosis(errors.length);
  });
  return {};
};
