/** Reads what the report shows beyond the result. Only the replies that it shows are fetched. */
import { meanBy, median, sortBy } from "es-toolkit";
import { ownReplyKey, type StoredReply } from "../budget/replies.ts";
import { compareWithGold } from "../metrics/compare-with-gold.ts";
import { goldPartsOf } from "../metrics/gold.ts";
import { isError } from "../metrics/grade.ts";
import { usesGold } from "../metrics/metrics.ts";
import type { Row } from "../metrics/row.ts";
import { plain, quote } from "../metrics/text.ts";
import type { FinishedResult } from "../results/result.ts";
import { readTestPairs } from "../results/verdict.ts";
import { BASELINE } from "../run/candidate.ts";
import { diagnosisOf, type Run } from "../run/run.ts";
import { type RowScore, readScores } from "../scoring/scores.ts";
import { ROUNDING } from "../statistics/permutation.ts";
import { type Agreement, agreementOn, habitsAmong } from "./agreement.ts";
import { breakdownOf, labelsAmong } from "./breakdown.ts";
import {
  excerpt,
  type Report,
  type Serving,
  type ShownPattern,
  type ShownReply,
  type ShownRow,
  type Some,
} from "./report.ts";
import { acceptedIn, goldText, inputText } from "./row-text.ts";

const MAX_ROWS = { pattern: 10, fixed: 25, broken: 50, doubted: 25, mustPass: 25 };
const MAX_CHARACTERS = { input: 900, reply: 600, remark: 400 };

interface ScoredRow {
  row: Row;
  before?: RowScore;
  after?: RowScore;
  doubts?: string[];
}

const passes = (run: Run, score: RowScore | undefined) => score !== undefined && !isError(run.task.metric, score.score);

async function show(run: Run, all: readonly ScoredRow[], most: number): Promise<Some<ShownRow>> {
  const rows = all.slice(0, most);
  const keysOf = (score?: RowScore) => (score ? [...(score.earlierKeys ?? []), score.requestKey] : []);
  const keys = [...new Set(rows.flatMap(({ before, after }) => [...keysOf(before), ...keysOf(after)]))];
  const stored = await run.ports.records.getMany<StoredReply>(keys.map((key) => ownReplyKey(run.ref.runId, key)));
  const replyTo = (key: string, otherwise = "") =>
    excerpt(stored[keys.indexOf(key)]?.reply.text ?? otherwise, MAX_CHARACTERS.reply);
  const reply = (score: RowScore | undefined): ShownReply | undefined =>
    score && {
      reply: replyTo(score.requestKey, score.answer),
      earlier: score.earlierKeys?.map((key, at) => ({ step: run.task.steps?.[at]?.name ?? "", reply: replyTo(key) })),
      score: score.score,
      passed: passes(run, score),
      feedback: excerpt(score.feedback, MAX_CHARACTERS.remark),
    };
  const expected = (row: Row, ...scores: (RowScore | undefined)[]) => {
    const answers = scores.flatMap((score) => score?.answer ?? []);
    const text = goldText(row.answer, run.task.metric, answers);
    return text === "" ? null : excerpt(text, MAX_CHARACTERS.reply);
  };
  const shown = rows.map(({ row, before, after, doubts }) => ({
    source: row.source,
    input: excerpt(inputText(row), MAX_CHARACTERS.input),
    expected: expected(row, before, after),
    before: reply(before),
    after: reply(after),
    doubts: doubts?.map((doubt) => excerpt(doubt, MAX_CHARACTERS.remark)),
  }));
  return { shown, total: all.length };
}

async function readPatterns(run: Run, train: readonly Row[], selected: string): Promise<ShownPattern[]> {
  const [{ patterns }, before, after] = await Promise.all([
    diagnosisOf(run),
    readScores(run, "train", BASELINE),
    selected === BASELINE ? [] : readScores(run, "train", selected),
  ]);
  return Promise.all(
    patterns.map(async ({ name, rootCause, fix, step, members }) => {
      const rows = members.flatMap((at) =>
        train[at] ? [{ row: train[at], before: before[at], after: after[at] }] : [],
      );
      // What is still wrong comes first, since that is what is left to do.
      const ordered = sortBy(rows, [(one) => (one.after ? Number(passes(run, one.after)) : 2)]);
      return {
        name,
        rootCause,
        fix,
        step,
        rows: await show(run, ordered, MAX_ROWS.pattern),
        measured: rows.filter((one) => one.after).length,
        fixed: rows.filter((one) => passes(run, one.after)).length,
      };
    }),
  );
}

function isTheGold({ task: { metric } }: Run, row: Row, answer: string): boolean {
  const parts = goldPartsOf(metric);
  return (parts.length > 0 ? parts : [{ name: "exact" } as const]).some(
    (part) => compareWithGold(part, answer, row.answer).score === 1,
  );
}

/** Test rows are left out: only two prompts have seen them. */
async function readDoubted(run: Run, train: Row[], { candidates }: FinishedResult): Promise<ScoredRow[]> {
  const splits = { train, validation: await run.rows("validation") };
  // JSON is no label: a reply spaces it as it likes.
  const golds = [...train, ...splits.validation].flatMap(({ answer }) =>
    typeof answer === "string" ? acceptedIn(answer, run.task.metric).filter((gold) => !/^[[{]/.test(gold)) : [],
  );
  const labels = new Set(labelsAmong(golds).map(plain));
  const suspects = new Map((await diagnosisOf(run)).suspects.map(({ index, why }) => [train[index], why]));
  const voted: { row: Row; agreed?: Agreement }[] = [];
  for (const split of ["train", "validation"] as const) {
    const scores = await Promise.all(candidates.map(({ id }) => readScores(run, split, id)));
    for (const [at, row] of splits[split].entries()) {
      if (row.answer === "") continue;
      const votes = scores
        .flatMap((list) => list[at] ?? [])
        .map((one) => ({
          answer: one.answer,
          // A judge can fail a reply that gives the gold answer, which casts no doubt on the label.
          passed: passes(run, one) || (!usesGold(run.task.metric) && isTheGold(run, row, one.answer)),
        }));
      voted.push({ row, agreed: agreementOn(votes, labels) });
    }
  }
  const habits = habitsAmong(
    voted.flatMap(({ agreed }) => agreed?.answer ?? []),
    (answer) => labels.size > 0 || voted.some(({ row }) => isTheGold(run, row, answer)),
  );
  const doubted = voted.flatMap(({ row, agreed }) => {
    const doubts = [
      suspects.has(row) && `The diagnosis doubts it. ${suspects.get(row)}`,
      agreed &&
        !habits.has(agreed.answer) &&
        `${agreed.agreeing} of ${agreed.voters} prompts answered ${quote(agreed.answer)}.`,
    ].filter((doubt) => typeof doubt === "string");
    return doubts.length > 0 ? [{ row, doubts }] : [];
  });
  return sortBy(doubted, [({ doubts = [] }) => -doubts.length]);
}

async function readMustPassFailed(run: Run, winner: string): Promise<ScoredRow[]> {
  const [rows, scores] = await Promise.all([run.rows("mustPass"), readScores(run, "mustPass", winner)]);
  return rows.map((row, at) => ({ row, after: scores[at] })).filter(({ after }) => !passes(run, after));
}

function servingOf({ task }: Run, scores: readonly RowScore[]): Serving {
  const usdPerThousandCalls = 1000 * meanBy(scores, ({ usd }) => usd);
  if (task.batch) return { usdPerThousandCalls };
  const times = scores.map(({ latencyMs }) => latencyMs).sort((a, b) => a - b);
  return {
    usdPerThousandCalls,
    medianMs: median(times),
    p95Ms: times[Math.ceil(0.95 * times.length) - 1] ?? 0,
  };
}

export async function readReport(run: Run, result: FinishedResult): Promise<Report> {
  const [train, test, pairs, { winner: selected }] = await Promise.all([
    run.rows("train"),
    run.rows("test"),
    readTestPairs(run),
    run.need("selection"),
  ]);
  const tested = pairs.flatMap(({ index, baseline, winner }) =>
    test[index] ? [{ row: test[index], before: baseline, after: winner, gain: winner.score - baseline.score }] : [],
  );
  const moved = (sign: 1 | -1) =>
    sortBy(
      tested.filter(({ gain }) => sign * gain > ROUNDING),
      [({ gain }) => -sign * gain],
    );
  const serving = (side: "before" | "after") =>
    servingOf(
      run,
      tested.map((one) => one[side]),
    );
  return {
    result,
    metric: run.task.metric.name,
    maxCostUsd: run.task.maxCostUsd,
    cliFlags: run.ports.files.locate("results").startsWith("s3://") ? " --cloud" : "",
    selected,
    mustPassFailed: await show(run, await readMustPassFailed(run, result.winner.id), MAX_ROWS.mustPass),
    patterns: (await run.find("diagnosis")) ? await readPatterns(run, train, selected) : null,
    fixed: await show(run, moved(1), MAX_ROWS.fixed),
    broken: await show(run, moved(-1), MAX_ROWS.broken),
    breakdown: breakdownOf(tested, run.task.metric),
    doubted: await show(run, await readDoubted(run, train, result), MAX_ROWS.doubted),
    serving: tested.length > 0 ? { before: serving("before"), after: serving("after") } : null,
  };
}
