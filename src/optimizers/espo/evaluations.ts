/** The evaluations that ESPO's workflow runs, in order. */

import { partition } from "es-toolkit";
import { count } from "../../base/format.ts";
import { STARTING_CANDIDATE_ID } from "../../run/candidate.ts";
import type { PlanEvaluation } from "../../scoring/evaluations.ts";
import { MAX_EVIDENCE_AGE_MS } from "../../scoring/validation-evidence.ts";
import { espoFacts } from "./facts.ts";
import { inRound } from "./jobs.ts";
import { readValidationRungs } from "./rungs.ts";
import { searchOf } from "./search-of.ts";

export const EVALUATIONS = {
  async trainErrors({ snapshot }) {
    return {
      label: "Collecting errors",
      split: "train",
      candidates: [STARTING_CANDIDATE_ID],
      rows: snapshot.rows.train,
    };
  },

  // Only the paper's search has work to do here. The default search's leader has been scored on every training row.
  async leader(run, round) {
    const candidates = (await espoFacts(run).find(`population#${round - 1}`))?.ranked.slice(0, 1) ?? [];
    const label = inRound(round, "collecting the leader's errors");
    return { label, split: "train", candidates, rows: run.snapshot.rows.train };
  },

  candidates: async (run, round) => (await searchOf(run)).scoringPlan(run, round),

  async rung(run, round) {
    const { candidates = [], rows = 0 } = (await readValidationRungs(run, round)).at(-1) ?? {};
    return {
      label: `Comparing ${count(candidates.length, "prompt")} on ${count(rows, "validation row")}`,
      split: "validation",
      // If the cap stops the scoring, the others' scores are of no use without the starting prompt's.
      candidates: partition(candidates, (id) => id === STARTING_CANDIDATE_ID).flat(),
      rows,
      ...((await searchOf(run)).keepsValidationUnseen && { maxReplyAgeMs: MAX_EVIDENCE_AGE_MS }),
    };
  },
} satisfies Record<string, PlanEvaluation>;
