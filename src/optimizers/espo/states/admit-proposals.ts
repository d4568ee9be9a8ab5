import type { Generation } from "../../../run/candidate.ts";
import { raiseWorkerFailure } from "../../../run/fan-out.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { readCandidates } from "../../../scoring/candidates.ts";
import { isDuplicate } from "../../../task/prompt-text.ts";
import { draftFor, jobsOf } from "../drafts.ts";
import { espoFacts } from "../facts.ts";

/** Numbers the round's drafts in the order of their jobs, so that no result depends on which finished first. */
export const admitProposals: StateHandler = async (run, { round }) => {
  await raiseWorkerFailure(run);
  await run.once(`generation#${round}`, async () => {
    const older = (await readCandidates(run, round)).length;
    const generation: Generation = { candidates: [], refused: [] };
    for (const job of await jobsOf(run, round)) {
      const siblings = generation.candidates.map((candidate) => candidate.prompt);
      let draft = await espoFacts(run).find(`draft#${round}#${job.slot}`);
      // Drafting again replays the stored reply, and this time the screen refuses it and asks once more.
      if (draft?.prompt !== undefined && isDuplicate(draft.prompt, siblings))
        draft = await draftFor(run, job, siblings);
      generation.refused.push(...(draft?.refused ?? []));
      if (draft?.prompt === undefined) continue;
      const id = `c${older + siblings.length}`;
      generation.candidates.push({ id, prompt: draft.prompt, origin: job.operator, parents: job.parents, round });
    }
    return generation;
  });
  return {};
};
