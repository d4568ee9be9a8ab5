import { onTestFinished } from "vitest";
import { runOnLaptop } from "../../cli/laptop.ts";
import { connectModels } from "../../src/models/connect.ts";
import { costOf } from "../../src/models/cost.ts";
import { runState } from "../../src/states/index.ts";
import { loadTask } from "../../src/task-file/load-task.ts";
import { type Respond, startModelServer } from "./model-server.ts";
import { isReflection, scratchFolder, scriptedModels, taskFiles } from "./scripted-task.ts";

const shortSleep = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, Math.min(ms, 5)));

/** A task, an empty store and a model server. Runs go through the real ASL, the real stores and the real clients. */
export async function laptopHarness({ settings = {}, files = {}, respond = scriptedModels as Respond } = {}) {
  const script = { respond };
  const server = await startModelServer((request) => script.respond(request));
  onTestFinished(() => server.close());
  const folder = scratchFolder({ ...taskFiles(settings), ...files });
  const home = scratchFolder();

  return {
    server,
    script,
    folder,
    home,
    studentRequests: () => server.requests.filter((request) => !isReflection(request)),
    reflectionRequests: () => server.requests.filter(isReflection),
    /** What the server would bill, at the task's prices. */
    async billedUsd() {
      const { task } = await loadTask(folder);
      const spec = (request) => (isReflection(request) ? task.reflection : task.student);
      return server.requests.reduce((sum, request) => sum + costOf(spec(request), request.tokens), 0);
    },
    async run({
      overrides = undefined,
      signal = undefined,
      invokeState = runState,
      env = {},
      onProgress = undefined,
    } = {}) {
      return runOnLaptop(await loadTask(folder, { overrides }), {
        home,
        signal,
        onProgress,
        models: connectModels({ env: { ...server.env, ...env } }),
        invokeState: (event, ports) => invokeState(event, { ...ports, sleep: shortSleep }),
      });
    },
  };
}

/** Drops the usage, which differs between an interrupted run and an uninterrupted one because of lost calls. */
export const withoutUsage = ({ usage: _, ...result }) => result;
