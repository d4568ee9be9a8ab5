import { takeWhile } from "es-toolkit";
import pLimit from "p-limit";
import { BudgetExhausted } from "../base/errors.ts";
import { withCaller } from "../calls/caller.ts";
import { asWorker } from "../run/fan-out.ts";
import type { Run } from "../run/run.ts";
import type { Step } from "../run/state-handler.ts";
import { stepsOf } from "../task/program.ts";
import { candidateById } from "./candidates.ts";
import { purposeOf } from "./evaluations.ts";
import { scoreRow } from "./score-row.ts";
import { type RowScore, writeScores } from "./scores.ts";
import { type Shard, shardSchema } from "./shards.ts";
import { readScorable } from "./tested-prompts.ts";

export const scoreShard: Step = async (run, { item }) => {
  const shard = shardSchema.parse(item);
  await asWorker(run, async () => {
    const purpose = purposeOf(shard);
    if (await run.exhausted(purpose)) return;
    const errors = await scoreUntilError(run, shard);
    const fault = errors.find((error) => !(error instanceof BudgetExhausted));
    if (fault) throw fault;
    if (errors.length > 0) await run.record(`exhausted#${purpose}`, true);
  });
  return {};
};

/** After an error no call starts, but those in flight finish, so that their replies are stored. */
async function scoreUntilError(run: Run, shard: Shard): Promise<unknown[]> {
  const { split, candidates: ids, from, to, only, slots } = shard;
  const [span, candidates] = await Promise.all([run.rows(split, from, to), readScorable(run)]);
  const rows = only?.flatMap((place) => span[place - from] ?? []) ?? span;
  const expectedCalls = ids.length * rows.length * run.task.optimizer.samples * stepsOf(run.task).length;
  const limit = pLimit(slots);
  const errors: unknown[] = [];

  await withCaller(run, { purpose: purposeOf(shard), slots, expectedCalls }, (ask) =>
    Promise.all(
      ids.map(async (id) => {
        const { prompt, origin } = candidateById(candidates, id);
        const scores = await limit.map(rows, async (row) => {
          if (errors.length > 0) return undefined;
          try {
            const score = await scoreRow(run.task, prompt, row, ask, run, { isProposal: origin !== "starting-prompt" });
            run.ports.report({ type: "scored" });
            return score;
          } catch (error) {
            errors.push(error);
            return undefined;
          }
        });
        const unbroken = takeWhile(scores, (score) => score !== undefined) as RowScore[];
        const blocks = only?.map((place, at) => ({ from: place, scores: unbroken.slice(at, at + 1) }));
        for (const block of blocks ?? [{ from, scores: unbroken }])
          await writeScores(run, split, id, block).catch((error) => errors.push(error));
      }),
    ),
  );
  return errors;
}
