/** A wave is one wide evaluation: some candidates on the first rows of a split. */

import { meanBy, sum, uniq } from "es-toolkit";
import { RunError } from "../base/errors.ts";
import { count } from "../base/format.ts";
import { affordableTestRows, capFor, type Purpose } from "../budget/caps.ts";
import { measuredJudging, oneScore } from "../budget/judging.ts";
import { readLedger, reclaimLeases, roomLeft } from "../budget/ledger.ts";
import { times } from "../budget/usage.ts";
import { BASELINE } from "../optimizers/espo/population.ts";
import { readHeats, searchRowsOf } from "../optimizers/espo/rungs.ts";
import { budgetFacts, diagnosisOf, type Run } from "../run/run.ts";
import type { StepInput, WaveName } from "../run/state-handler.ts";
import type { RowSet } from "../task/task.ts";
import { readCompleteScores } from "./scores.ts";
import { claimLook } from "./test-uses.ts";
import { readContest } from "./tested-prompts.ts";

export interface Wave {
  label: string;
  split: RowSet;
  candidates: string[];
  rows: number;
  /** Of those rows, just these, in ascending order. */
  only?: number[];
  /** It serves the report, and the run is complete without it. */
  forReport?: boolean;
}

export function purposeOf({ split, forReport }: Pick<Wave, "split" | "forReport">): Purpose {
  if (forReport) return "report";
  return split === "test" || split === "mustPass" ? "test" : "search";
}

async function affordableRows(run: Run, candidates: string[]): Promise<number> {
  const { records, now } = run.ports;
  await reclaimLeases(records, run.ref.runId, now());
  const ledger = await readLedger(records, run.ref.runId);
  const facts = await budgetFacts(run);
  const callCosts = await Promise.all(
    candidates.map(async (id) => {
      const scores = await readCompleteScores(run, "validation", id, searchRowsOf(run));
      const judging = measuredJudging(scores ?? []) ?? facts.costs.judge ?? 0;
      return (scores ? meanBy(scores, (score) => score.usd) : facts.costs.student) + judging;
    }),
  );
  const calls = candidates.length * oneScore(run.task, facts.costs).calls;
  const row = times({ usd: sum(callCosts), calls }, run.task.optimizer.samples);
  // A lease that is still open gives back what it has not spent.
  const lapsed = Object.values(ledger.leases).filter((lease) => lease.lapsed);
  return affordableTestRows(facts, roomLeft(capFor("test", facts), ledger, lapsed), row);
}

const WAVES: Record<WaveName, (run: Run, round: number) => Promise<Wave>> = {
  async baseline({ snapshot }) {
    return { label: "Collecting errors", split: "train", candidates: [BASELINE], rows: snapshot.rows.train };
  },

  async reference({ snapshot }) {
    return { label: "Checking for drift", split: "test", candidates: [BASELINE], rows: snapshot.rows.test };
  },

  async start(run) {
    return {
      label: "Scoring the starting prompt",
      split: "validation",
      candidates: [BASELINE],
      rows: searchRowsOf(run),
    };
  },

  planned: (run, round) => run.need(`wave#${round}`),

  async candidates(run, round) {
    const admitted = (await run.need(`generation#${round}`)).candidates.map((candidate) => candidate.id);
    const candidates = round === 0 ? [BASELINE, ...admitted] : admitted;
    const label = `${round === 0 ? "Scoring" : `Round ${round}: scoring`} ${count(candidates.length, "prompt")}`;
    return { label, split: "validation", candidates, rows: searchRowsOf(run) };
  },

  async leader(run, round) {
    const candidates = (await run.need(`population#${round - 1}`)).ranked.slice(0, 1);
    const label = `Round ${round}: collecting the leader's errors`;
    return { label, split: "train", candidates, rows: run.snapshot.rows.train };
  },

  async heat(run, round) {
    const { candidates = [], rows = 0 } = (await readHeats(run, round)).at(-1) ?? {};
    return {
      label: `Racing ${count(candidates.length, "prompt")} on ${rows} rows`,
      split: "validation",
      candidates,
      rows,
    };
  },

  async mustPass(run) {
    const candidates = [(await readContest(run)).winner.id];
    return { label: "Scoring the mustPass rows", split: "mustPass", candidates, rows: run.snapshot.rows.mustPass };
  },

  async test(run) {
    const { baseline, winner } = await readContest(run);
    const candidates = uniq([baseline.id, winner.id]);
    const rows = await run.once("testRows", () => affordableRows(run, candidates));
    if (winner !== baseline && rows > 0)
      await run.once("look", () => claimLook(run, [baseline.prompt, winner.prompt], rows));
    return { label: "Testing", split: "test", candidates, rows };
  },

  async patterns(run) {
    const [{ patterns }, { winner }] = await Promise.all([diagnosisOf(run), run.need("selection")]);
    return {
      label: "Trying the winner on the diagnosed errors",
      split: "train",
      candidates: [winner],
      rows: run.snapshot.rows.train,
      forReport: true,
      only: patterns.flatMap((pattern) => pattern.members).sort((a, b) => a - b),
    };
  },
};

export function waveOf(run: Run, { wave, round }: StepInput): Promise<Wave> {
  if (!wave) throw new RunError("The workflow did not say which wave to score.");
  return WAVES[wave](run, round);
}
