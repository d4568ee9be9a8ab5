import { STARTING_CANDIDATE_ID } from "../../../run/candidate.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { readScoredCandidates } from "../../../scoring/candidates.ts";
import { espoFacts } from "../facts.ts";
import { childJobs, prune } from "../population.ts";
import { espoSettingsOf } from "../settings.ts";

/** Ends a round, and decides whether there is another. */
export const prunePopulation: StateHandler = async (run, { round }) => {
  const { next } = await espoFacts(run).once(`population#${round}`, async () => {
    const { population, rounds } = espoSettingsOf(run.task);
    const survivors =
      round === 0 ? [STARTING_CANDIDATE_ID] : (await espoFacts(run).need(`population#${round - 1}`)).ranked;
    const children = (await run.need(`generation#${round}`)).candidates.map((candidate) => candidate.id);
    const pool = await readScoredCandidates(run, [...survivors, ...children], run.search.rows);
    // If the starting prompt has no scores, no candidate can be shown to beat it, so none is ranked.
    const ranked = pool.some((candidate) => candidate.id === STARTING_CANDIDATE_ID) ? prune(pool, population) : [];

    const hasErrors = (await run.need("diagnosis")).patterns.length > 0;
    const shouldContinue = round < rounds && hasErrors && !(await run.exhausted("reflection", "search"));
    return {
      ranked: ranked.map((candidate) => candidate.id),
      next: shouldContinue ? childJobs(round + 1, ranked) : [],
    };
  });
  return next.length > 0 ? { more: true, round: round + 1 } : { more: false };
};
