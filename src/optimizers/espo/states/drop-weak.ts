import type { StateHandler } from "../../../run/state-handler.ts";
import { searchOf } from "../search-of.ts";

/** Once a round's latest rung is scored, decides which new candidates go on to more rows. */
export const dropWeak: StateHandler = async (run, { round }) => ({
  more: await (await searchOf(run)).dropWeak(run, round),
});
