import type { Run } from "../../run/run.ts";
import { adaptiveSearch } from "./adaptive/search.ts";
import { espoFacts } from "./facts.ts";
import type { ProposalJob } from "./jobs.ts";
import { paperSearch } from "./paper/search.ts";
import type { Search } from "./search.ts";

/** A run that version 0.1.0 diagnosed lacks the fact, and so resumes with the paper's search, which it began. */
export const searchOf = async (run: Run): Promise<Search> =>
  (await espoFacts(run).find("adaptive")) ? adaptiveSearch : paperSearch;

export async function jobsOf(run: Run, round: number): Promise<ProposalJob[]> {
  if (round === 0) return (await searchOf(run)).firstJobs(run);
  return (await espoFacts(run).need(`population#${round - 1}`)).next;
}
