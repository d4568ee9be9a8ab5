/** Bootstraps demos within a run. Only its training rows are ever read. */
import { takeWhile } from "es-toolkit";
import { BudgetExhausted } from "../base/errors.ts";
import { seededRandom } from "../base/random.ts";
import { type Ask, withCaller } from "../calls/caller.ts";
import { withoutThinking } from "../metrics/extract.ts";
import { isError } from "../metrics/grade.ts";
import { examplesOf } from "../reflection/examples.ts";
import { seenBy } from "../reflection/prompts/evidence.ts";
import type { Run } from "../run/run.ts";
import { scoreRow } from "../scoring/score-row.ts";
import type { Row } from "../task/task.ts";
import { bootstrapDemos, type DemoOrder, type Lesson, type Trace } from "./bootstrap.ts";
import { type DemoSettings, MOST_POOL_ROWS, poolsOf } from "./pool.ts";
import { withDemos } from "./program.ts";
import { sideBySide, slotsOf } from "./side-by-side.ts";
import type { DemoSet } from "./text.ts";

const NO_MONEY = "no money";

export const readPoolRows = (run: Run): Promise<Row[]> =>
  run.rows("train", 0, Math.min(run.snapshot.rows.train, MOST_POOL_ROWS));

async function traceOf(run: Run, ask: Ask, row: Row, { place, teacher }: Lesson): Promise<Trace | undefined> {
  // A demo shows one reply, so it is that reply which must pass.
  const task = { ...run.task, optimizer: { ...run.task.optimizer, samples: 1 } };
  const score = await scoreRow(task, withDemos(task, teacher), row, ask, run, { isProposal: true });
  if (isError(task.metric, score.score)) return undefined;
  const [example] = await examplesOf(run, [{ index: place, row, score }]);
  return (step) => {
    const seen = example && seenBy(example, step);
    return seen && { row: seen.row, reply: withoutThinking(seen.reply) ?? "" };
  };
}

/** It spends reflection's share of the cap, which leaves enough to score what it makes. */
export function collectDemos(run: Run, rows: Row[], settings: DemoSettings, order: DemoOrder, id: string) {
  const options = { purpose: "reflection", slots: slotsOf(run), expectedCalls: order.bootstrapped } as const;
  const pools = poolsOf(run.task, rows, settings);
  return withCaller<DemoSet>(run, options, (ask) =>
    bootstrapDemos(pools, rows, order, seededRandom(run.task.seed, "demos", id), async (lessons) => {
      const traces = await sideBySide(run, lessons, async (lesson) => {
        try {
          const row = rows[lesson.place];
          return row && (await traceOf(run, ask, row, lesson));
        } catch (error) {
          if (!(error instanceof BudgetExhausted)) throw error;
          await run.record("exhausted#reflection", true);
          return NO_MONEY;
        }
      });
      return takeWhile(traces, (trace) => trace !== NO_MONEY) as (Trace | undefined)[];
    }),
  );
}
