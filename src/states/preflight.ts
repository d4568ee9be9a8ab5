import { checkModels } from "../calls/check-models.ts";
import { hostedModels, isHosted } from "../gpu/host.ts";
import type { ModelSpec } from "../models/model.ts";
import { modelsOfRun } from "../run/models.ts";
import type { Run } from "../run/run.ts";
import type { StateHandler } from "../run/state-handler.ts";
import { preflightCustomMetrics } from "../scoring/external-graders.ts";
import { locationOfModel } from "../task/models-of.ts";

function check({ ports, task, snapshot: { places } }: Run, specs: ModelSpec[]): Promise<string[]> {
  return checkModels(ports, specs, (spec) => locationOfModel(task, places, spec));
}

/** Checks every model, once Ollama's can be reached. */
export const preflightHost: StateHandler = async (run) => {
  const warnings = await run.record("warnings", await check(run, modelsOfRun(run)));
  for (const text of warnings) run.ports.report({ type: "notice", text });
  return { more: false };
};

/** Finds a bad key or a missing model before a call or a GPU is paid for. `more` asks the workflow for a host. */
export const preflight: StateHandler = async (run, input) => {
  await preflightCustomMetrics(run.task, run.ports);
  if (hostedModels(run).length === 0) return preflightHost(run, input);
  await check(
    run,
    modelsOfRun(run).filter((spec) => !isHosted(spec)),
  );
  return { more: true };
};
