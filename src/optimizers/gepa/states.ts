/**
 * An execution's history holds 25,000 events, and a budget can pay for more iterations than that. So one invocation
 * iterates for as long as it can, and goes back to the workflow for two reasons only, each of which has a bound.
 */
import pLimit from "p-limit";
import { BudgetExhausted, OutOfTime } from "../../base/errors.ts";
import type { EvaluationPlan } from "../../run/evaluation-plan.ts";
import type { Run } from "../../run/run.ts";
import type { StateHandler, StateInput, StateOutput } from "../../run/state-handler.ts";
import { collectScores } from "../../scoring/collect-scores.ts";
import { scoreShard } from "../../scoring/score-shard.ts";
import { missingShards, workersFor } from "../../scoring/shards.ts";
import { optimizedSteps } from "../../task/program.ts";
import { gepaAdapter } from "./adapter.ts";
import { metricCallsOf } from "./budget.ts";
import { type GepaProgress, isOver, iterate, type Rules } from "./iteration.ts";
import { notesOf } from "./notes.ts";
import { bestOf } from "./pool.ts";
import { gepaSettingsOf } from "./settings.ts";
import { idOf, newestPlace, readGepaProgress, readPool, saveProgress, withNewcomer } from "./stored.ts";

/** The first reason: to have a Distributed Map score a child. Later children than these are scored in this step. */
export const MAX_CHILDREN_IN_MAPS = 100;
/** The second: time. A Lambda has 15 minutes, so this happens once in five at most, for the week that an execution may last. */
const MIN_TIME_FOR_AN_ITERATION_MS = 600_000;

export type NextMove = "evolve" | "score" | "select";

function rulesOf({ task, snapshot: { rows } }: Run): Rules {
  const settings = gepaSettingsOf(task);
  const metricCalls = metricCallsOf(settings, { rows, steps: optimizedSteps(task).length });
  return { ...settings, metricCalls, trainRows: rows.train };
}

function planEvaluation(run: Run, progress: GepaProgress): Promise<EvaluationPlan> {
  const id = idOf(newestPlace(progress));
  const label = `Iteration ${progress.iterations}: scoring ${id}`;
  const rows = run.snapshot.rows.validation;
  return run.record(`wave#${progress.iterations}`, { label, split: "validation", candidates: [id], rows });
}

/** The same shards in as many workers as the Map would give them. */
async function scoreHere(run: Run, plan: EvaluationPlan): Promise<void> {
  const limit = pLimit(workersFor(run).workers);
  const shards = await missingShards(run, plan);
  const ends = await Promise.allSettled(shards.map((shard) => limit(() => scoreShard(run, shard))));
  for (const end of ends) if (end.status === "rejected") throw end.reason;
  await collectScores(run, plan);
}

async function evolve(run: Run, { round }: StateInput): Promise<StateOutput & { next: NextMove }> {
  const { ports } = run;
  const rules = rulesOf(run);
  let progress = await readGepaProgress(run, round);
  const go = (next: NextMove) => ({ round: progress.iterations, next });
  if (await run.exhausted("reflection", "search")) return go("select");

  let pool = await readPool(run, progress);
  const train = await run.rows("train");
  const began = progress.iterations;
  ports.report({ type: "phase", phase: `Evolving: ${progress.metricCalls} of ${rules.metricCalls} metric calls used` });
  try {
    for (;;) {
      ports.signal.throwIfAborted();
      const grown = await withNewcomer(run, progress, pool);
      if (!grown) {
        if (await run.exhausted("search")) return go("select");
        const plan = await planEvaluation(run, progress);
        if (newestPlace(progress) <= MAX_CHILDREN_IN_MAPS) return go("score");
        await scoreHere(run, plan);
        continue;
      }
      pool = grown;
      if (isOver(progress, rules)) return go("select");
      // Iterations on stored replies make no call, so nothing else would tell them the time.
      if (progress.iterations > began && ports.deadline - ports.now() < MIN_TIME_FOR_AN_ITERATION_MS)
        return go("evolve");
      const world = gepaAdapter(run, train, pool, progress.iterations + 1);
      const next = await iterate(progress, pool, rules, world);
      progress = await saveProgress(run, { ...next, refused: world.refused });
    }
  } catch (error) {
    if (error instanceof BudgetExhausted) return go("select");
    // The workflow retries a step that got nowhere only so often, which ends a run whose provider never answers.
    if (error instanceof OutOfTime && progress.iterations > began) return go("evolve");
    throw error;
  }
}

const select: StateHandler = async (run, { round }) => {
  await run.once("selection", async () => {
    const progress = await readGepaProgress(run, round);
    const pool = await readPool(run, progress);
    const winner = idOf(bestOf((await withNewcomer(run, progress, pool)) ?? pool));
    return { winner, wins: {}, notes: notesOf(progress, rulesOf(run)) };
  });
  return {};
};

export const HANDLERS: Record<string, StateHandler> = { Evolve: evolve, Select: select };
