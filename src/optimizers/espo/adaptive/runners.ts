import type { Candidate } from "../../../run/candidate.ts";
import type { Run } from "../../../run/run.ts";
import { readCandidates } from "../../../scoring/candidates.ts";
import { type RowScore, readLeadingScores } from "../../../scoring/scores.ts";

export type StoredRunner = Candidate & { scores: RowScore[] };

/** The starting prompt and the candidates admitted before `round`, each with its scores on the first training rows. */
export async function readRunners(run: Run, round?: number): Promise<StoredRunner[]> {
  return Promise.all(
    (await readCandidates(run, round)).map(async (candidate) => ({
      ...candidate,
      scores: await readLeadingScores(run, "train", candidate.id),
    })),
  );
}
