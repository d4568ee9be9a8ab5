/** The two prompts that the test compares. */
import { type Candidate, STARTING_CANDIDATE_ID, startingCandidate } from "../run/candidate.ts";
import type { Run } from "../run/run.ts";
import { candidateById, readCandidates } from "./candidates.ts";

/** The candidate id of the current version, in a run that starts from an edited prompt. Only the test uses it. */
const CURRENT_VERSION_ID = "current";

/** Every prompt that a shard may be asked to score. */
export async function readScorableCandidates(run: Run): Promise<Candidate[]> {
  const { currentPrompt } = run.snapshot.standing;
  const candidates = await readCandidates(run);
  return currentPrompt === undefined
    ? candidates
    : [...candidates, { ...startingCandidate(currentPrompt), id: CURRENT_VERSION_ID }];
}

/** `baseline` and `winner` are the same object if they have the same prompt. */
export async function readTestedPrompts(run: Run): Promise<{ baseline: Candidate; winner: Candidate }> {
  const scorable = await readScorableCandidates(run);
  const baseline = candidateById(
    scorable,
    run.snapshot.standing.currentPrompt === undefined ? STARTING_CANDIDATE_ID : CURRENT_VERSION_ID,
  );
  const winner = candidateById(scorable, (await run.need("selection")).winner);
  return { baseline, winner: winner.prompt === baseline.prompt ? baseline : winner };
}
