/** The one test. It takes a few rows at a time through every prompt, so that each row's replies are of one age. */
import { chunk, clamp, compact, sortBy } from "es-toolkit";
import { count } from "../../src/base/format.ts";
import { DAY_MS } from "../../src/base/time.ts";
import type { StoredReply } from "../../src/budget/replies.ts";
import type { Role } from "../../src/budget/usage.ts";
import { type CallModel, withCaller } from "../../src/calls/caller.ts";
import type { Row } from "../../src/metrics/row.ts";
import { costOf } from "../../src/models/cost.ts";
import { requestKey } from "../../src/models/request-key.ts";
import type { Run } from "../../src/run/run.ts";
import { scoreRows } from "../../src/scoring/score-rows.ts";
import type { RowScore } from "../../src/scoring/scores.ts";
import { runKey, runPartition } from "../../src/store/keys.ts";

/** Enough to keep the calls flowing, and few, since a block that the cap cuts off is lost. */
const BLOCK_ROWS = { least: 5, most: 15 };
const SAME_AGE_MS = DAY_MS;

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

/** For each prompt, a score for each row. Undefined when the cap is reached first. */
async function scoreBlock(
  run: Run,
  prompts: string[],
  rows: Row[],
  callModel: CallModel,
): Promise<TestScore[][] | undefined> {
  const { task } = run;
  const pairs = prompts.flatMap((prompt) => rows.map((row) => ({ prompt, row, isProposal: prompt !== task.prompt })));
  const requests = pairs.map((): TestScore["requests"] => ({}));
  const { scores, fault, capReached } = await scoreRows(run, pairs, {
    callModel,
    concurrency: task.concurrency,
    onReply(index, request, role, reply) {
      requests[index] = {
        ...requests[index],
        [requestKey(request)]: { role, usd: costOf(request.spec, reply.tokens) },
      };
    },
  });
  run.ports.signal.throwIfAborted();
  if (fault) throw fault;
  if (capReached) return undefined;
  const all = compact(scores).map((score, index) => ({ ...score, requests: requests[index] ?? {} }));
  return chunk(all, rows.length);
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
  await withCaller(run, { purpose: "test", concurrency: task.concurrency, expectedCalls: total }, async (ask) => {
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
