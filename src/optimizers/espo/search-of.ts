import type { Run } from "../../run/run.ts";
import { adaptiveSearch } from "./adaptive/search.ts";
import { espoFacts } from "./facts.ts";
import type { ProposalJob } from "./jobs.ts";
import { paperSearch } from "./paper/search.ts";
import type { Search } from "./search.ts";

/**
 * The Diagnose state records the opening for the default search only. So a run that version 0.1.0 diagnosed has none,
 * and resumes with the paper's search, which is the one that it began.
 */
export const searchOf = async (run: Run): Promise<Search> =>
  (await espoFacts(run).find("opening")) ? adaptiveSearch : paperSearch;

export async function jobsOf(run: Run, round: number): Promise<ProposalJob[]> {
  const search = await searchOf(run);
  return round === search.firstRound
    ? search.firstJobs(run)
    : (await espoFacts(run).need(`population#${round - 1}`)).next;
}
