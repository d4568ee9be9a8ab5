/** The two prompts that the test compares. */
import { BASELINE, baselineOf, type Candidate } from "../run/candidate.ts";
import type { Run } from "../run/run.ts";
import { candidateById, readCandidates } from "./candidates.ts";

/** The current version, in a run that starts from an edited prompt. It takes no part in the search. */
const CURRENT = "current";

/** Every prompt that a shard may be asked to score. */
export async function readScorable(run: Run): Promise<Candidate[]> {
  const { currentPrompt } = run.snapshot.standing;
  const candidates = await readCandidates(run);
  return currentPrompt === undefined ? candidates : [...candidates, { ...baselineOf(currentPrompt), id: CURRENT }];
}

/** They are one and the same when the search found nothing new. */
export async function readTestedPrompts(run: Run): Promise<{ baseline: Candidate; winner: Candidate }> {
  const scorable = await readScorable(run);
  const baseline = candidateById(scorable, run.snapshot.standing.currentPrompt === undefined ? BASELINE : CURRENT);
  const winner = candidateById(scorable, (await run.need("selection")).winner);
  return { baseline, winner: winner.prompt === baseline.prompt ? baseline : winner };
}
