import { z } from "zod";
import { asWorker } from "../../../run/fan-out.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { draftFor, jobsOf } from "../drafts.ts";
import { espoFacts } from "../facts.ts";

/** A failure is recorded, not thrown: it would end the Map while the other proposals are still being paid for. */
export const propose: StateHandler = async (run, { round, item }) => {
  const slot = z.int().min(0).parse(item);
  await asWorker(run, async () => {
    const jobs = await jobsOf(run, round);
    await espoFacts(run).once(
      `draft#${round}#${slot}`,
      async () => (await draftFor(run, jobs[slot])) ?? { refused: [] },
    );
  });
  return {};
};
