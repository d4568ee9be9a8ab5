import { count } from "../../../base/format.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { espoFacts } from "../facts.ts";
import { inRound } from "../jobs.ts";
import { jobsOf } from "../search-of.ts";

export const planProposals: StateHandler = async (run, { round }) => {
  const isDone = (await run.find(`generation#${round}`)) || (await run.searchCapped());
  const jobs = isDone ? [] : await jobsOf(run, round);
  const drafts = await Promise.all(jobs.map(({ slot }) => espoFacts(run).find(`draft#${round}#${slot}`)));
  const items = jobs.flatMap(({ slot }, index) => (drafts[index] ? [] : [slot]));
  if (items.length > 0) {
    const phase = inRound(round, `proposing ${count(items.length, "prompt")}`);
    run.ports.report({ type: "phase", phase });
  }
  return { work: { count: items.length, items, workers: Math.min(run.task.concurrency, run.ports.maxWorkers) } };
};
