/** Computes a run's verdict from its stored scores. */

import { countBy, range } from "es-toolkit";
import { isErrorScore } from "../metrics/grade.ts";
import { scoreOfRows } from "../metrics/set-score.ts";
import type { Candidate } from "../run/candidate.ts";
import type { Run } from "../run/run.ts";
import { type RowScore, readScores } from "../scoring/scores.ts";
import { confirmLook, countRunsWithoutLook, recordRunWithoutLook } from "../scoring/test-uses.ts";
import { readTestedPrompts } from "../scoring/tested-prompts.ts";
import { readValidation } from "../scoring/validation.ts";
import { readChallengers, readValidationEvidence } from "../scoring/validation-evidence.ts";
import { type Evidence, judgeWinner, rowsToSettleWinner } from "../statistics/judge-winner.ts";
import { NO_TEST_ROWS_LEFT_NOTE } from "../task/no-test-rows-left.ts";
import { promptLength } from "../task/prompt-text.ts";
import { type FinishedResult, stepsIn, type TestedPrompt } from "./result.ts";

export interface TestRowScores {
  /** The row's index in the test split. */
  index: number;
  baseline: RowScore;
  winner: RowScore;
}

/** Returns the test rows that both the baseline and the winner were scored on. */
export async function readTestRowScores(run: Run): Promise<TestRowScores[]> {
  const prompts = await readTestedPrompts(run);
  const [baselines, winners] = await Promise.all([
    readScores(run, "test", prompts.baseline.id),
    readScores(run, "test", prompts.winner.id),
  ]);
  return range(baselines.length).flatMap((index) => {
    const [baseline, winner] = [baselines[index], winners[index]];
    return baseline && winner ? [{ index, baseline, winner }] : [];
  });
}

export function unansweredIn(scores: RowScore[]): TestedPrompt["unanswered"] {
  const outcomes: Partial<Record<RowScore["outcome"], number>> = countBy(scores, (score) => score.outcome);
  return { cutOff: outcomes["cut-off"] ?? 0, refused: outcomes.refused ?? 0, noAnswer: outcomes["no-answer"] ?? 0 };
}

async function testedPrompt(run: Run, { id, prompt }: Candidate, scores: RowScore[]): Promise<TestedPrompt> {
  return {
    id,
    prompt,
    ...stepsIn(run.task, prompt),
    length: promptLength(prompt),
    validationScore: (await readValidation(run, id)).validationScore,
    testScore: scores.length > 0 ? scoreOfRows(scores) : null,
    unanswered: unansweredIn(scores),
  };
}

/** A row that was not scored, because the run reached its cap, counts as failed. */
async function mustPassOf(run: Run, winner: Candidate): Promise<FinishedResult["mustPass"]> {
  const [rows, scores] = await Promise.all([run.rows("mustPass"), readScores(run, "mustPass", winner.id)]);
  const failed = rows.filter((_, index) => !scores[index] || isErrorScore(run.task.metric, scores[index].score));
  return { rows: rows.length, failed: failed.map((row) => row.source) };
}

async function readEvidence(
  run: Run,
  baseline: TestedPrompt,
  winner: TestedPrompt,
  pairs: TestRowScores[],
): Promise<Evidence> {
  const validation = await readValidationEvidence(run);
  const subject = { prompts: [baseline.prompt, winner.prompt], testRows: await run.need("testRows"), validation };
  const rowScores = pairs.map((pair) => [pair.baseline, pair.winner]);
  return {
    test: { baseline: pairs.map((pair) => pair.baseline), winner: pairs.map((pair) => pair.winner) },
    validation: validation && {
      ...validation,
      challengers: validation.challengers.length,
      runsWithoutLook: await run.once("runsWithoutLook", () => countRunsWithoutLook(run)),
    },
    look: await run.once("confirmedLook", () => confirmLook(run, subject, rowScores)),
    lengths: { baseline: baseline.length, winner: winner.length },
    seed: run.task.seed,
  };
}

export type VerdictResult = Pick<FinishedResult, "verdict" | "baseline" | "winner" | "comparison" | "mustPass"> & {
  testRows: number;
};

export async function computeVerdict(run: Run): Promise<VerdictResult> {
  const [prompts, pairs, claimedLook] = await Promise.all([
    readTestedPrompts(run),
    readTestRowScores(run),
    run.find("look"),
  ]);
  const scoresOf = (side: "baseline" | "winner") => pairs.map((pair) => pair[side]);
  const baseline = await testedPrompt(run, prompts.baseline, scoresOf("baseline"));
  const winner = await testedPrompt(run, prompts.winner, scoresOf("winner"));
  const facts = { baseline, winner, mustPass: await mustPassOf(run, prompts.winner), testRows: pairs.length };

  if (claimedLook === undefined && run.snapshot.rows.test > 0 && (await readChallengers(run)).length > 0)
    await recordRunWithoutLook(run);
  if (winner.id === baseline.id) return { verdict: "unchanged", ...facts, comparison: null };
  if (claimedLook === undefined || pairs.length === 0) {
    // If the task has test rows but none was scored, say "inconclusive", which keeps the baseline. "untested"
    // would recommend the winner without the evidence that the user asked for.
    const wantsTest = run.snapshot.rows.test > 0 || run.snapshot.notes.includes(NO_TEST_ROWS_LEFT_NOTE);
    return { verdict: wantsTest ? "inconclusive" : "untested", ...facts, comparison: null };
  }
  const judged = judgeWinner(await readEvidence(run, baseline, winner, pairs));
  const comparison = { ...judged.comparison, rowsToSettle: rowsToSettleWinner(judged) ?? null };
  return { verdict: judged.verdict, ...facts, comparison };
}
