import { rankCandidates } from "../../../run/candidate.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { readScoredCandidates } from "../../../scoring/candidates.ts";
import { espoFacts } from "../facts.ts";
import { readValidationRungs } from "../rungs.ts";
import { searchOf } from "../search-of.ts";

/** Once the latest rung on the validation rows is scored, records the next rung, or the finalists if the race is over. */
export const race: StateHandler = async (run, { round }) => {
  if (await espoFacts(run).find("finalists")) return { more: false };
  const rungs = await readValidationRungs(run, round);
  const [last, previous] = rungs.toReversed();
  if (!last) return { more: false };

  const scored = await readScoredCandidates(run, last.candidates, last.rows);
  if (scored.length < last.candidates.length) {
    if (!(await run.exhausted("search"))) return { more: true };
    // The cap stopped this rung early, so compare its candidates on the previous rung's rows, which are all scored.
    await espoFacts(run).record("finalists", { candidates: last.candidates, rows: previous?.rows ?? last.rows });
    return { more: false };
  }

  const ranked = { candidates: rankCandidates(scored).map((candidate) => candidate.id), rows: last.rows };
  const next = (await searchOf(run)).nextRung(ranked, run.snapshot.rows.validation);
  if (next) await espoFacts(run).record(`heat#${rungs.length}`, next);
  else await espoFacts(run).record("finalists", ranked);
  return { more: next !== undefined };
};
