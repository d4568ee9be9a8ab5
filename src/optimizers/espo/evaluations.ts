/** The evaluations that ESPO's workflow runs, in order. */

import { count } from "../../base/format.ts";
import { STARTING_CANDIDATE_ID } from "../../run/candidate.ts";
import type { PlanEvaluation } from "../../scoring/evaluations.ts";
import { espoFacts } from "./facts.ts";
import { readRungs } from "./rungs.ts";

export const EVALUATIONS = {
  async trainErrors({ snapshot }) {
    return {
      label: "Collecting errors",
      split: "train",
      candidates: [STARTING_CANDIDATE_ID],
      rows: snapshot.rows.train,
    };
  },

  async candidates(run, round) {
    const admitted = (await run.need(`generation#${round}`)).candidates.map((candidate) => candidate.id);
    const candidates = round === 0 ? [STARTING_CANDIDATE_ID, ...admitted] : admitted;
    const label = `${round === 0 ? "Scoring" : `Round ${round}: scoring`} ${count(candidates.length, "prompt")}`;
    return { label, split: "validation", candidates, rows: run.search.rows };
  },

  async leader(run, round) {
    const candidates = (await espoFacts(run).need(`population#${round - 1}`)).ranked.slice(0, 1);
    const label = `Round ${round}: collecting the leader's errors`;
    return { label, split: "train", candidates, rows: run.snapshot.rows.train };
  },

  async rung(run, round) {
    const { candidates = [], rows = 0 } = (await readRungs(run, round)).at(-1) ?? {};
    return {
      label: `Racing ${count(candidates.length, "prompt")} on ${rows} rows`,
      split: "validation",
      candidates,
      rows,
    };
  },
} satisfies Record<string, PlanEvaluation>;
