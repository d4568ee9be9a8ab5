import type { StateHandler } from "../../../run/state-handler.ts";
import { espoFacts } from "../facts.ts";
import { searchOf } from "../search-of.ts";

/** Ends a round, and decides whether there is another. */
export const prunePopulation: StateHandler = async (run, { round }) => {
  const { next } = await espoFacts(run).once(`population#${round}`, async () =>
    (await searchOf(run)).endRound(run, round),
  );
  return next.length > 0 ? { more: true, round: round + 1 } : { more: false };
};
