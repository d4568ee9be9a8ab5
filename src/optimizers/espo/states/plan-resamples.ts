import { writeMapItems } from "../../../run/fan-out.ts";
import type { StateHandler } from "../../../run/state-handler.ts";
import { espoFacts } from "../facts.ts";
import { resampleBatches } from "../resamples.ts";
import { espoSettingsOf } from "../settings.ts";

export const planResamples: StateHandler = async (run) => {
  const { candidates } = await espoFacts(run).need("finalists");
  const isDecided = candidates.length === 0 || (await run.find("selection")) !== undefined;
  if (!isDecided) run.ports.report({ type: "phase", phase: "Selecting" });
  const batches = isDecided ? [] : resampleBatches(espoSettingsOf(run.task).resamples).map((_, batch) => ({ batch }));
  return { work: await writeMapItems(run, "resamples", batches, run.ports.maxWorkers) };
};
