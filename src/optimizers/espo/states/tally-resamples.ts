import { raiseWorkerFailure } from "../../../run/fan-out.ts";
import type { Step } from "../../../run/state-handler.ts";
import { tallyWins } from "../bootstrap.ts";
import { BASELINE } from "../population.ts";
import { readContenders, resampleBatches } from "../resamples.ts";
import { espoSettingsOf } from "../settings.ts";

export const tallyResamples: Step = async (run) => {
  await raiseWorkerFailure(run);
  await run.once("selection", async () => {
    const contenders = await readContenders(run);
    if (contenders.length === 0) return { winner: BASELINE, wins: {} };
    const batches = resampleBatches(espoSettingsOf(run.task).resamples);
    const winners = await Promise.all(batches.map((_, batch) => run.need(`resamples#${batch}`)));
    return tallyWins(contenders, winners.flat());
  });
  return {};
};
