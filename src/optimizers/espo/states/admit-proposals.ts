import type { Generation } from "../../../run/candidate.ts";
import { throwWorkerFailure } from "../../../run/fan-out.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { readCandidates } from "../../../scoring/candidates.ts";
import { isDuplicatePrompt } from "../../../task/prompt-text.ts";
import { draftFor } from "../drafts.ts";
import { espoFacts } from "../facts.ts";
import { jobsOf } from "../search-of.ts";

/** Turns the round's drafts into candidates. Ids follow job order, so they do not depend on which job ended first. */
export const admitProposals: StateHandler = async (run, { round }) => {
  await throwWorkerFailure(run);
  await run.once(`generation#${round}`, async () => {
    const earlierCount = (await readCandidates(run, round)).length;
    const generation: Generation = { candidates: [], refused: [] };
    for (const job of await jobsOf(run, round)) {
      const siblings = generation.candidates.map((candidate) => candidate.prompt);
      let draft = await espoFacts(run).find(`draft#${round}#${job.slot}`);
      // The draft repeats an earlier job's prompt, so draft it again. That replays the stored reply, which screening
      // now rejects as a duplicate, and so the model is asked for another.
      if (draft?.prompt !== undefined && isDuplicatePrompt(draft.prompt, siblings))
        draft = await draftFor(run, job, siblings);
      generation.refused.push(...(draft?.refused ?? []));
      if (draft?.prompt === undefined) continue;
      const id = `c${earlierCount + siblings.length}`;
      generation.candidates.push({
        id,
        prompt: draft.prompt,
        origin: job.operator,
        parents: job.parents,
        round,
      });
    }
    return generation;
  });
  return { more: true };
};
