/** The two prompts that the test compares. */
import { union } from "es-toolkit";
import { type Candidate, RESTORED_CANDIDATE_ID, STARTING_CANDIDATE_ID, startingCandidate } from "../run/candidate.ts";
import type { Run } from "../run/run.ts";
import { isDuplicatePrompt } from "../task/prompt-text.ts";
import { candidateById, readCandidates } from "./candidates.ts";

/** The candidate id of the current version, in a run that starts from an edited prompt. Only the test uses it. */
const CURRENT_VERSION_ID = "current";

function baselineOf({ task, snapshot }: Run): Candidate {
  const { currentPrompt } = snapshot.standing;
  return currentPrompt === undefined
    ? startingCandidate(task.prompt)
    : { ...startingCandidate(currentPrompt), id: CURRENT_VERSION_ID };
}

/** The selected candidate with its lost sentences put back. That can make it the starting prompt again. */
async function withRestored(run: Run, candidates: readonly Candidate[]): Promise<Candidate> {
  const selected = candidateById(candidates, (await run.need("selection")).winner);
  const { prompt } = await run.need("accounting");
  if (prompt === selected.prompt) return selected;
  if (isDuplicatePrompt(prompt, [run.task.prompt])) return candidateById(candidates, STARTING_CANDIDATE_ID);
  return { id: RESTORED_CANDIDATE_ID, prompt, origin: "restoration", parents: [selected.id], round: selected.round };
}

/** The search's candidates and, once the accounting has made one, the restored winner. */
export async function readAllCandidates(run: Run): Promise<Candidate[]> {
  const candidates = await readCandidates(run);
  return (await run.find("accounting")) ? union(candidates, [await withRestored(run, candidates)]) : candidates;
}

export const readWinner = async (run: Run): Promise<Candidate> => withRestored(run, await readCandidates(run));

/** Every prompt that a shard may be asked to score. */
export async function readScorableCandidates(run: Run): Promise<Candidate[]> {
  const candidates = await readAllCandidates(run);
  return run.snapshot.standing.currentPrompt === undefined ? candidates : [...candidates, baselineOf(run)];
}

/** `baseline` and `winner` are the same object if they have the same prompt. */
export async function readTestedPrompts(run: Run): Promise<{ baseline: Candidate; winner: Candidate }> {
  const [baseline, winner] = [baselineOf(run), await readWinner(run)];
  return { baseline, winner: winner.prompt === baseline.prompt ? baseline : winner };
}
