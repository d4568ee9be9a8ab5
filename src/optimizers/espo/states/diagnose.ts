import { count } from "../../../base/format.ts";
import { readExamples } from "../../../reflection/examples.ts";
import { describeTask, withReflector } from "../../../reflection/reflection.ts";
import { BASELINE } from "../../../run/candidate.ts";
import { noDiagnosis } from "../../../run/diagnosis.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { diagnoseErrors } from "../diagnosis.ts";
import { scoreAhead } from "../score-ahead.ts";
import { espoSettingsOf } from "../settings.ts";

export const diagnose: StateHandler = async (run) => {
  await run.once("diagnosis", async () => {
    const { task } = run;
    const most = espoSettingsOf(task).errors;
    const rows = await run.rows("train");
    const errors = (await readExamples(run, BASELINE, rows))?.errors ?? [];
    // Rows are in a seeded order, so the first m errors are a sample.
    const sample = most === "all" ? errors : errors.slice(0, most);
    const some = sample.length < errors.length ? `${sample.length} of ` : "";
    run.ports.report({ type: "phase", phase: `Diagnosing ${some}${count(errors.length, "error")}` });
    const diagnosing = withReflector(run, (reflector) =>
      diagnoseErrors(reflector, {
        brief: describeTask(task, rows),
        prompt: task.prompt,
        errors: sample,
        totalErrors: errors.length,
      }),
    );
    const scoring = scoreAhead(run, errors.length);
    // Neither fails while the other is still paying for a call.
    await Promise.allSettled([diagnosing, scoring]);
    const [diagnosis] = await Promise.all([diagnosing, scoring]);
    return diagnosis ?? noDiagnosis(errors.length);
  });
  return {};
};
