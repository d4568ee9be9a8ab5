import { z } from "zod";
import { asWorker } from "../../../run/fan-out.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { draftFor, jobsOf } from "../drafts.ts";
import { espoFacts } from "../facts.ts";

/**
 * Drafts one proposal, as one item of the workflow's Map. `asWorker` records a failure instead of throwing it, because
 * throwing would stop the Map while other paid calls are running.
 */
export const propose: StateHandler = async (run, { round, item }) => {
  const jobIndex = z.int().min(0).parse(item);
  await asWorker(run, async () => {
    const jobs = await jobsOf(run, round);
    await espoFacts(run).once(
      `draft#${round}#${jobIndex}`,
      async () => (await draftFor(run, jobs[jobIndex])) ?? { refused: [] },
    );
  });
  return {};
};
