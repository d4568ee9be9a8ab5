import { runWorkflow, WorkflowFailed } from "../../cli/engine/run-workflow.ts";
import { reclaimLeases } from "../../src/budget/ledger.ts";
import { createRun } from "../../src/lifecycle/create-run.ts";
import { costOf } from "../../src/models/cost.ts";
import { readResult } from "../../src/results/result-file.ts";
import { isFinished } from "../../src/run/status.ts";
import { runState, stateEvent } from "../../src/states/index.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import definition from "../../statemachines/espo.asl.json" with { type: "json" };
import { memoryStores } from "./memory-stores.ts";
import { promptTokens, tokensIn } from "./model-server/protocol.ts";
import { isReflection, scratchFolder, scriptedModels, taskFiles } from "./scripted-task.ts";

const yieldToEventLoop = () => new Promise<void>((resolve) => setImmediate(resolve));

/** A faster `laptopHarness`, with stores in memory, no sockets, and a clock that advances when a handler sleeps. */
export function memoryHarness({ settings = {}, files = {}, respond = scriptedModels } = {}) {
  const clock = { now: Date.UTC(2026, 0, 1) };
  const stores = memoryStores(() => clock.now);
  const folder = scratchFolder({ ...taskFiles(settings), ...files });
  const script = { respond };
  const requests = [];
  let attempts = 0;

  async function send(request) {
    const served = { ...request, usd: 0 };
    requests.push(served);
    await yieldToEventLoop();
    const answer = await script.respond(request);
    const { text, stop = "complete", output = tokensIn(text) } = typeof answer === "string" ? { text: answer } : answer;
    const input = promptTokens({ ...request, protocol: request.spec.provider });
    const tokens = { input, output, cacheRead: 0, cacheWrite: 0 };
    served.usd = costOf(request.spec, tokens);
    return { text, stop, tokens, latencyMs: 1 };
  }

  const ports = {
    ...stores,
    models: { send, preflight: async () => [] },
    now: () => clock.now,
    sleep(ms) {
      clock.now += ms;
      return yieldToEventLoop();
    },
    signal: new AbortController().signal,
    deadline: Number.POSITIVE_INFINITY,
    maxWorkers: 32,
    report() {},
  };

  return {
    clock,
    folder,
    ports,
    requests,
    script,
    studentRequests: () => requests.filter((request) => !isReflection(request)),
    reflectionRequests: () => requests.filter(isReflection),
    billedUsd: () => requests.reduce((sum, request) => sum + request.usd, 0),
    async run({ overrides = undefined, invokeState = runState, ports: changed = {} } = {}) {
      const runPorts = { ...ports, ...changed };
      const run = await createRun(runPorts, await loadTask(folder, { overrides }), clock.now);
      if (!isFinished(run.status)) {
        await reclaimLeases(runPorts.records, run.runId, Number.POSITIVE_INFINITY);
        const ref = { runId: run.runId, attempt: `attempt-${++attempts}` };
        await runWorkflow(definition, ref, {
          invoke: (_name, event) => invokeState(stateEvent.parse(event), runPorts),
          readItems: async (path) => JSON.parse(await runPorts.files.read(path)),
        }).catch((error) => {
          if (!(error instanceof WorkflowFailed)) throw error;
        });
      }
      return readResult(stores.files, run);
    },
  };
}
