import { z } from "zod";
import { RunError } from "../../../base/errors.ts";
import { asWorker } from "../../../run/fan-out.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { recordDraft } from "../drafts.ts";
import { jobsOf } from "../search-of.ts";

/**
 * Drafts one proposal, as one item of the workflow's Map. `asWorker` records a failure instead of throwing it, because
 * throwing would stop the Map while other paid calls are running.
 */
export const propose: StateHandler = async (run, { round, item }) => {
  const jobIndex = z.int().min(0).parse(item);
  await asWorker(run, async () => {
    const job = (await jobsOf(run, round))[jobIndex];
    if (!job) throw new RunError("The workflow asked for a proposal that was never planned.");
    await recordDraft(run, job);
  });
  return {};
};
