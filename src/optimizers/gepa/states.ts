/**
 * An execution's history holds 25,000 events, and a budget can pay for more iterations than that. So one invocation
 * iterates for as long as it can, and goes back to the workflow for two reasons only, each of which has a bound.
 */
import pLimit from "p-limit";
import { BudgetExhausted, OutOfTime } from "../../base/errors.ts";
import type { Run } from "../../run/run.ts";
import type { Step, StepInput, StepOutput } from "../../run/state-handler.ts";
import { collectScores } from "../../scoring/collect-scores.ts";
import type { Wave } from "../../scoring/evaluations.ts";
import { scoreShard } from "../../scoring/score-shard.ts";
import { lanesFor, missingShards } from "../../scoring/shards.ts";
import { optimizedSteps } from "../../task/program.ts";
import { worldOf } from "./adapter.ts";
import { metricCallsOf } from "./budget.ts";
import { isOver, iterate, type Progress, type Rules } from "./iteration.ts";
import { notesOf } from "./notes.ts";
import { bestOf } from "./pool.ts";
import { gepaSettingsOf } from "./settings.ts";
import { idOf, newestPlace, readPool, readProgress, saveProgress, withNewcomer } from "./stored.ts";

/** The first reason: to have a Distributed Map score a child. Later children than these are scored in this step. */
export const MOST_CHILDREN_IN_MAPS = 100;
/** The second: time. A Lambda has 15 minutes, so this happens once in five at most, for the week that an execution may last. */
const LEAST_TIME_FOR_AN_ITERATION_MS = 600_000;

export type NextMove = "evolve" | "score" | "select";

function rulesOf({ task, snapshot: { rows } }: Run): Rules {
  const settings = gepaSettingsOf(task);
  const metricCalls = metricCallsOf(settings, { rows, steps: optimizedSteps(task).length });
  return { ...settings, metricCalls, trainRows: rows.train };
}

function planWave(run: Run, progress: Progress): Promise<Wave> {
  const id = idOf(newestPlace(progress));
  const label = `Iteration ${progress.iterations}: scoring ${id}`;
  const rows = run.snapshot.rows.validation;
  return run.record(`wave#${progress.iterations}`, { label, split: "validation", candidates: [id], rows });
}

/** The same shards in as many lanes as the Map would give them. */
async function scoreHere(run: Run, wave: Wave, round: number): Promise<void> {
  const limit = pLimit(lanesFor(run).lanes);
  const shards = await missingShards(run, wave);
  const ends = await Promise.allSettled(shards.map((item) => limit(() => scoreShard(run, { round, item }))));
  for (const end of ends) if (end.status === "rejected") throw end.reason;
  await collectScores(run, { round, wave: "planned" });
}

async function evolve(run: Run, { round }: StepInput): Promise<StepOutput & { next: NextMove }> {
  const { ports } = run;
  const rules = rulesOf(run);
  let progress = await readProgress(run, round);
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
        const wave = await planWave(run, progress);
        if (newestPlace(progress) <= MOST_CHILDREN_IN_MAPS) return go("score");
        await scoreHere(run, wave, progress.iterations);
        continue;
      }
      pool = grown;
      if (isOver(progress, rules)) return go("select");
      // Iterations on stored replies make no call, so nothing else would tell them the time.
      if (progress.iterations > began && ports.deadline - ports.now() < LEAST_TIME_FOR_AN_ITERATION_MS)
        return go("evolve");
      const world = worldOf(run, train, pool, progress.iterations + 1);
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

const select: Step = async (run, { round }) => {
  await run.once("selection", async () => {
    const progress = await readProgress(run, round);
    const pool = await readPool(run, progress);
    const winner = idOf(bestOf((await withNewcomer(run, progress, pool)) ?? pool));
    return { winner, wins: {}, notes: notesOf(progress, rulesOf(run)) };
  });
  return {};
};

export const STEPS: Record<string, Step> = { Evolve: evolve, Select: select };
