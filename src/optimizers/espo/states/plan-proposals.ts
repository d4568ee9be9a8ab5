import { count } from "../../../base/format.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { jobsOf } from "../drafts.ts";

export const planProposals: StateHandler = async (run, { round }) => {
  const isDone = (await run.find(`generation#${round}`)) || (await run.exhausted("reflection", "search"));
  const items = isDone ? [] : (await jobsOf(run, round)).map((job) => job.slot);
  if (items.length > 0) {
    const phase = `${round === 0 ? "Proposing" : `Round ${round}: proposing`} ${count(items.length, "prompt")}`;
    run.ports.report({ type: "phase", phase });
  }
  return { work: { count: items.length, items, workers: Math.min(run.task.concurrency, run.ports.maxWorkers) } };
};
