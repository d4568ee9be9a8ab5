import { rank } from "../../../run/candidate.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { readScored } from "../../../scoring/candidates.ts";
import { espoFacts } from "../facts.ts";
import { nextRung } from "../racing.ts";
import { readRungs } from "../rungs.ts";

/** Opens the next rung once the last is scored, or else names the finalists. */
export const race: StateHandler = async (run, { round }) => {
  if (await espoFacts(run).find("finalists")) return { more: false };
  const rungs = await readRungs(run, round);
  const [last, before] = rungs.toReversed();
  if (!last) return { more: false };

  const scored = await readScored(run, last.candidates, last.rows);
  if (scored.length < last.candidates.length) {
    if (!(await run.exhausted("search"))) return { more: true };
    // The cap ended this rung, so its runners are compared on the rows that they all have.
    await espoFacts(run).record("finalists", { candidates: last.candidates, rows: before?.rows ?? last.rows });
    return { more: false };
  }

  const ranked = { candidates: rank(scored).map((candidate) => candidate.id), rows: last.rows };
  const next = nextRung(ranked, run.snapshot.rows.validation);
  if (next) await espoFacts(run).record(`heat#${rungs.length}`, next);
  else await espoFacts(run).record("finalists", ranked);
  return { more: next !== undefined };
};
