import { onTestFinished } from "vitest";
import { executeAttempt } from "../../cli/laptop.ts";
import { createRun } from "../../src/lifecycle/create-run.ts";
import { connectModels } from "../../src/models/connect.ts";
import { costOf } from "../../src/models/cost.ts";
import { readResult } from "../../src/results/result-file.ts";
import { isFinished } from "../../src/run/status.ts";
import { runState } from "../../src/states/index.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { memoryHarness } from "../support/memory-run.ts";
import { startBatchServer } from "../support/model-server/batches.ts";
import { startModelServer } from "../support/model-server.ts";
import { isReflection, scriptedModels } from "../support/scripted-task.ts";

export const HOUR_MS = 3_600_000;
export const SMALL = { train: 8, validation: 8, test: 8, optimizer: { name: "espo", rounds: 0 } };

export async function batchServers(now, respond = scriptedModels) {
  const server = await startModelServer(respond);
  const api = await startBatchServer(server.env.ANTHROPIC_BASE_URL, now);
  onTestFinished(() => {
    api.close();
    return server.close();
  });
  const env = { ...server.env, ANTHROPIC_BASE_URL: api.url };
  return { server, api, env, models: connectModels({ env }) };
}

/** Runs a handler, then advances `clock` instead of letting the workflow wait. */
export const skippingWaits = (clock) => async (event, ports) => {
  const output = (await runState(event, ports)) as { waitSeconds?: number };
  clock.now += 1000 * (output.waitSeconds ?? 0);
  return output.waitSeconds ? { ...output, waitSeconds: 0 } : output;
};

/** The real workflow and SDK against loopback servers, with stores in memory and a clock that waits advance. */
export async function batchHarness({ settings = {}, files = {}, respond = scriptedModels } = {}) {
  const { clock, folder, ports } = memoryHarness({ settings: { ...SMALL, batch: true, ...settings }, files });
  const { server, api, models } = await batchServers(ports.now, respond);
  const loaded = await loadTask(folder);
  const { student, reflection } = loaded.task;
  const invokeState = skippingWaits(clock);
  const studentRequests = () => server.requests.filter((request) => !isReflection(request));
  const directCalls = () => api.direct.filter(({ model }) => model === student.model).length;
  let attempts = 0;

  return {
    ...{ api, clock, ports, invokeState, studentRequests, directCalls },
    /** The cost of the student's calls at the normal price, without the batch discount. */
    studentUsd: () => studentRequests().reduce((sum, { tokens }) => sum + costOf(student, tokens), 0),
    reflectionUsd: () =>
      server.requests.filter(isReflection).reduce((sum, { tokens }) => sum + costOf(reflection, tokens), 0),
    async run(invoke = invokeState, signal = ports.signal) {
      const run = await createRun(ports, loaded, clock.now);
      const ref = { runId: run.runId, attempt: `attempt-${++attempts}` };
      if (!isFinished(run.status)) await executeAttempt(ref, { ...ports, models, signal }, invoke);
      return readResult(ports.files, run);
    },
  };
}
