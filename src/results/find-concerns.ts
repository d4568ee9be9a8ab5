/** Reads a run's scores and replies, and lists its concerns about the winner. */
import { runReplyKey, type StoredReply } from "../budget/replies.ts";
import { withoutThinking } from "../metrics/extract.ts";
import { goldId, type Row } from "../metrics/row.ts";
import type { Run } from "../run/run.ts";
import { type RowScore, readScores } from "../scoring/scores.ts";
import { readTestedPrompts } from "../scoring/tested-prompts.ts";
import type { Split } from "../task/task.ts";
import type { Concern } from "../versions/concerns.ts";
import { fallsIn } from "./falls.ts";
import { formChangeIn, type ReplyPair } from "./reply-form.ts";
import type { VerdictResult } from "./verdict.ts";

const MAX_REPLY_PAIRS = 300;

interface ScoredPair {
  row: Row;
  before: RowScore;
  after: RowScore;
}

/** The rows of a split that both prompts were scored on. */
async function readScoredPairs(run: Run, split: Split): Promise<ScoredPair[]> {
  const { baseline, winner } = await readTestedPrompts(run);
  const [rows, befores, afters] = await Promise.all([
    run.rows(split),
    readScores(run, split, baseline.id),
    readScores(run, split, winner.id),
  ]);
  return rows.flatMap((row, index) => {
    const [before, after] = [befores[index], afters[index]];
    return before && after ? [{ row, before, after }] : [];
  });
}

/** Takes rows on which both prompts score, because a reply that scores 0 already counts against its prompt. */
async function readReplyPairs({ ports, ref }: Run, scored: readonly ScoredPair[]): Promise<ReplyPair[]> {
  const pairs = scored.filter(({ before, after }) => before.score > 0 && after.score > 0).slice(0, MAX_REPLY_PAIRS);
  const keys = [...new Set(pairs.flatMap(({ before, after }) => [before.requestKey, after.requestKey]))];
  const stored = await ports.records.getMany<StoredReply>(keys.map((key) => runReplyKey(ref.runId, key)));
  const replyOf = (row: Row, { requestKey, answer }: RowScore) => ({
    text: withoutThinking(stored[keys.indexOf(requestKey)]?.reply.text ?? answer)?.trim() ?? "",
    answer,
    gold: goldId(row.answer),
  });
  return pairs.map(({ row, before, after }) => ({ before: replyOf(row, before), after: replyOf(row, after) }));
}

async function findConcerns(run: Run): Promise<Concern[]> {
  const { baseline, winner } = await readTestedPrompts(run);
  if (winner === baseline) return [];
  const { metric, seed } = run.task;
  // The validation rows favour the winner that they chose, so they add evidence of a fall, and no false one.
  const scored = [...(await readScoredPairs(run, "test")), ...(await readScoredPairs(run, "validation"))];
  const instructions = (await run.need("accounting")).removed.filter(({ reason }) => reason === "contradicted").length;
  const formChange = formChangeIn(await readReplyPairs(run, scored), seed);
  return [
    ...(instructions > 0 ? [{ kind: "removed" as const, instructions }] : []),
    ...fallsIn(scored, metric, seed),
    ...(formChange ? [formChange] : []),
  ];
}

/** `shorter` says that nothing is lost by switching, so any concern rules it out. */
export async function withConcerns(run: Run, result: VerdictResult): Promise<VerdictResult & { concerns: Concern[] }> {
  const concerns = await findConcerns(run);
  const verdict = result.verdict === "shorter" && concerns.length > 0 ? "inconclusive" : result.verdict;
  return { ...result, verdict, concerns };
}
