import { meanBy } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { measuredJudging } from "../budget/judging.ts";
import { BASELINE } from "../run/candidate.ts";
import { type EvaluationPlan, purposeOf } from "../run/evaluation-plan.ts";
import { raiseWorkerFailure } from "../run/fan-out.ts";
import type { Run } from "../run/run.ts";
import { stepsOf } from "../task/program.ts";
import { readScores } from "./scores.ts";
import { missingShards } from "./shards.ts";

/** The starting prompt's first scores replace the estimates by which the test's share of the cap is kept back. */
async function measureCosts(run: Run, { split }: EvaluationPlan): Promise<void> {
  if ((await run.find("studentCost")) !== undefined) return;
  // A row that ended early cost less than it will once a better prompt takes it through every step.
  const scores = (await readScores(run, split, BASELINE))
    .filter((score) => score !== undefined)
    .filter(({ earlierKeys = [] }) => earlierKeys.length + 1 === stepsOf(run.task).length);
  if (scores.length === 0) return;
  const judgeCost = measuredJudging(scores);
  if (judgeCost) await run.record("judgeCost", judgeCost);
  await run.record(
    "studentCost",
    meanBy(scores, (score) => score.usd),
  );
}

/** A score may be missing only because the cap was reached. */
export async function collectScores(run: Run, plan: EvaluationPlan): Promise<void> {
  await raiseWorkerFailure(run);
  if (purposeOf(plan) === "search" && plan.candidates.includes(BASELINE)) await measureCosts(run, plan);
  if (await run.exhausted(purposeOf(plan))) return;
  if ((await missingShards(run, plan)).length > 0) {
    throw new RunError(`A worker ended before it had scored its ${plan.split} rows. Run the task again to resume.`);
  }
}
