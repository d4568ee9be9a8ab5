import { sumBy } from "es-toolkit";
import { writeItems } from "../run/fan-out.ts";
import type { Step } from "../run/state-handler.ts";
import { purposeOf, waveOf } from "./evaluations.ts";
import { lanesFor, missingShards } from "./shards.ts";

export const planScores: Step = async (run, input) => {
  const wave = await waveOf(run, input);
  const shards = (await run.exhausted(purposeOf(wave))) ? [] : await missingShards(run, wave);
  const total = sumBy(shards, ({ candidates, from, to, only }) => candidates.length * (only?.length ?? to - from));
  if (total > 0) run.ports.report({ type: "phase", phase: wave.label, total });
  const { lanes } = lanesFor(run);
  const work = await writeItems(run, `${input.wave}-${input.round}`, shards, lanes);
  // A wait sends the workflow to the step that gets the replies from batches.
  return run.task.batch && total > 0 ? { work, waitSeconds: 0 } : { work };
};
