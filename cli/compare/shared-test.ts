/** The one test. It takes a few rows at a time through every prompt, so that each row's replies are of one age. */
import { clamp, sortBy } from "es-toolkit";
import pLimit from "p-limit";
import { BudgetExhausted } from "../../src/base/errors.ts";
import { count } from "../../src/base/format.ts";
import type { StoredReply } from "../../src/budget/replies.ts";
import type { Role } from "../../src/budget/usage.ts";
import { type Ask, withCaller } from "../../src/calls/caller.ts";
import { costOf } from "../../src/models/cost.ts";
import { requestKey } from "../../src/models/request-key.ts";
import type { Run } from "../../src/run/run.ts";
import { scoreRow } from "../../src/scoring/score-row.ts";
import type { RowScore } from "../../src/scoring/scores.ts";
import { runKey, runPartition } from "../../src/store/keys.ts";
import type { Row } from "../../src/task/task.ts";

/** Enough to keep the calls flowing, and few, since a block that the cap cuts off is lost. */
const BLOCK_ROWS = { least: 5, most: 15 };
const SAME_AGE_MS = 86_400_000;

export interface TestScore extends RowScore {
  /** Each request that the score took, by its key. */
  requests: Record<string, { role: Role; usd: number }>;
}

interface Block {
  from: number;
  began: number;
  /** For each prompt, a score for each row. Absent until all are there. */
  scores?: TestScore[][];
}

const blockKey = ({ ref }: Run, from: number) => runKey(ref.runId, "block", from);

async function forgetReplies({ ports: { records }, ref }: Run, isStale: (reply: StoredReply) => boolean) {
  const partition = runPartition(ref.runId);
  for (const { sort, value } of await records.query<StoredReply>(partition, "reply#"))
    if (isStale(value)) await records.delete({ partition, sort });
}

/** The block to go on with, if any. One that was left long ago starts again, since its replies would be older than the rest. */
async function forgetStale(run: Run, blocks: Block[]): Promise<Block | undefined> {
  const isOld = (at: number) => run.ports.now() - at >= SAME_AGE_MS;
  const open = blocks.find(({ scores }) => !scores);
  const isLeft = open !== undefined && isOld(open.began);
  // A program's later step can get from a test row the very request that a search made, or reused from an earlier run.
  await forgetReplies(run, ({ paid, at }) => !paid || isOld(at) || (isLeft && at >= open.began));
  return isLeft ? undefined : open;
}

/** Nothing, when the cap ends it. After an error no call starts, but those in flight finish and are stored. */
async function scoreBlock(run: Run, prompts: string[], rows: Row[], ask: Ask): Promise<TestScore[][] | undefined> {
  const limit = pLimit(run.task.concurrency);
  const errors: unknown[] = [];

  async function scoreOne(prompt: string, row: Row): Promise<TestScore> {
    const requests: TestScore["requests"] = {};
    const counted: Ask = async (request, role) => {
      const reply = await ask(request, role);
      requests[requestKey(request)] = { role, usd: costOf(request.spec, reply.tokens) };
      return reply;
    };
    const score = await scoreRow(run.task, prompt, row, counted, run, { isProposal: prompt !== run.task.prompt });
    run.ports.report({ type: "scored" });
    return { ...score, requests };
  }

  const scores = await Promise.all(
    prompts.map((prompt) =>
      limit.map(rows, async (row) =>
        errors.length > 0 ? undefined : scoreOne(prompt, row).catch((error) => void errors.push(error)),
      ),
    ),
  );
  run.ports.signal.throwIfAborted();
  const fault = errors.find((error) => !(error instanceof BudgetExhausted));
  if (fault) throw fault;
  return errors.length > 0 ? undefined : (scores as TestScore[][]);
}

/** Each prompt's scores, on the same rows: all of them, or the first of their seeded order that the cap pays for. */
export async function testPrompts(run: Run, prompts: string[]): Promise<Map<string, TestScore[]>> {
  const { ports, task, ref } = run;
  const stored = await ports.records.query<Block>(runPartition(ref.runId), "block#");
  const blocks = sortBy(
    stored.map(({ value }) => value),
    ["from"],
  );
  const done = blocks.flatMap(({ scores }) => (scores ? [scores] : []));
  const scoresOf = (place: number) => done.flatMap((scores) => scores[place] ?? []);
  let open = await forgetStale(run, blocks);

  const rows = await run.rows("test");
  const size = clamp(Math.ceil((2 * task.concurrency) / prompts.length), BLOCK_ROWS.least, BLOCK_ROWS.most);
  const first = scoresOf(0).length;
  const total = (rows.length - first) * prompts.length;
  ports.report({ type: "phase", phase: `Testing ${count(prompts.length, "prompt")}`, total });
  await withCaller(run, { purpose: "test", slots: task.concurrency, expectedCalls: total }, async (ask) => {
    for (let from = first; from < rows.length; from += size, open = undefined) {
      const block = { from, began: open?.began ?? ports.now() };
      await ports.records.put(blockKey(run, from), block);
      const scores = await scoreBlock(run, prompts, rows.slice(from, from + size), ask);
      if (!scores) return;
      await ports.records.put(blockKey(run, from), { ...block, scores });
      done.push(scores);
    }
  });
  return new Map(prompts.map((prompt, place) => [prompt, scoresOf(place)]));
}
