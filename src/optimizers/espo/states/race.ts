import type { Step } from "../../../run/state-handler.ts";
import { readScored } from "../../../scoring/candidates.ts";
import { rank } from "../population.ts";
import { nextHeat } from "../racing.ts";
import { readHeats } from "../rungs.ts";

/** Opens the next heat once the last is scored, or else names the finalists. */
export const race: Step = async (run, { round }) => {
  if (await run.find("finalists")) return { more: false };
  const heats = await readHeats(run, round);
  const [last, before] = heats.toReversed();
  if (!last) return { more: false };

  const scored = await readScored(run, last.candidates, last.rows);
  if (scored.length < last.candidates.length) {
    if (!(await run.exhausted("search"))) return { more: true };
    // The cap ended this heat, so its runners are compared on the rows that they all have.
    await run.record("finalists", { candidates: last.candidates, rows: before?.rows ?? last.rows });
    return { more: false };
  }

  const ranked = { candidates: rank(scored).map((candidate) => candidate.id), rows: last.rows };
  const next = nextHeat(ranked, run.snapshot.rows.validation);
  if (next) await run.record(`heat#${heats.length}`, next);
  else await run.record("finalists", ranked);
  return { more: next !== undefined };
};
