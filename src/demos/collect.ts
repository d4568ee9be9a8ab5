/** Bootstraps demos for a run. Only training rows are read. */
import { takeWhile, zip } from "es-toolkit";
import { seededRandom } from "../base/random.ts";
import { withCaller } from "../calls/caller.ts";
import { withoutThinking } from "../metrics/extract.ts";
import { isErrorScore } from "../metrics/grade.ts";
import type { Row } from "../metrics/row.ts";
import { examplesOf, type ScoredExample } from "../reflection/examples.ts";
import { exampleForStep } from "../reflection/prompts/evidence.ts";
import type { Run } from "../run/run.ts";
import { scoreRows } from "../scoring/score-rows.ts";
import { workersFor } from "../scoring/shards.ts";
import { bootstrapDemos, type DemoSetPlan, type Trace } from "./bootstrap.ts";
import { type DemoSettings, demoPoolsOf, MAX_POOL_ROWS } from "./pool.ts";
import { withDemos } from "./program.ts";
import type { DemoSet } from "./text.ts";

export const readPoolRows = (run: Run): Promise<Row[]> =>
  run.rows("train", 0, Math.min(run.snapshot.rows.train, MAX_POOL_ROWS));

async function traceOf(run: Run, scored: ScoredExample): Promise<Trace | undefined> {
  if (isErrorScore(run.task.metric, scored.score.score)) return undefined;
  const [example] = await examplesOf(run, [scored]);
  return (step) => {
    const stepExample = example && exampleForStep(example, step);
    return stepExample && { row: stepExample.row, reply: withoutThinking(stepExample.reply) ?? "" };
  };
}

/** Collects one demo set. The calls count against reflection's share of the cap, so money is left to score the set. */
export function collectDemos(run: Run, rows: Row[], settings: DemoSettings, plan: DemoSetPlan, id: string) {
  // Use one sample per row: a demo shows a single reply, and that reply is the one that must pass.
  const task = { ...run.task, optimizer: { ...run.task.optimizer, samples: 1 } };
  const concurrency = workersFor(run).callsPerWorker;
  const options = { purpose: "reflection", concurrency, expectedCalls: plan.bootstrapped } as const;
  const pools = demoPoolsOf(run.task, rows, settings);

  return withCaller<DemoSet>(run, options, (callModel) =>
    bootstrapDemos(pools, rows, plan, seededRandom(run.task.seed, "demos", id), async (lessons) => {
      const pairs = lessons.map(({ rowIndex: index, teacher }) => ({
        index,
        row: rows[index] as Row,
        prompt: withDemos(task, teacher),
        isProposal: true,
      }));
      const { scores, fault, capReached } = await scoreRows(run, pairs, { callModel, concurrency, task, silent: true });
      if (fault) throw fault;
      if (capReached) await run.record("exhausted#reflection", true);
      const scored = takeWhile(zip(pairs, scores), ([, score]) => score !== undefined);
      return Promise.all(scored.map(([{ index, row }, score]) => score && traceOf(run, { index, row, score })));
    }),
  );
}
