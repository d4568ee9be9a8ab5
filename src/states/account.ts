import { accountFor } from "../accounting/account.ts";
import type { StateHandler } from "../run/state-handler.ts";
import { candidateById, readCandidates } from "../scoring/candidates.ts";

/** Runs between the search and the test, so that the prompt that is tested is the one that is exported. */
export const account: StateHandler = async (run) => {
  await run.once("accounting", async () => {
    const { prompt } = candidateById(await readCandidates(run), (await run.need("selection")).winner);
    // Version 0.1.0 could decide a promotion with no accounting. The winner of such a run can no longer change.
    return (await run.find("promotion")) ? { prompt, removed: [], restored: [] } : accountFor(run, prompt);
  });
  return {};
};
